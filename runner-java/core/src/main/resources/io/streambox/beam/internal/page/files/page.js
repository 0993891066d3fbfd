// Asks for the chosen job's status every second, and shows it.

import { offerActions } from "./actions.js";
import { byId, element, renderIfChanged, setText } from "./dom.js";
import { Graph } from "./graph.js";
import { advice, errors, memory, metrics, progress, snapshots, time } from "./panels.js";
import { duration } from "./units.js";

const POLL_MILLIS = 1000;
const ENDED = ["DONE", "CANCELLED", "FAILED"];

let shown = null;
let chosenNode = null;
const graph = new Graph(byId("graph"), (id) => {
  chosenNode = id;
  showPlan();
});

async function get(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showNotice(id, text) {
  setText(byId(id), text);
  byId(id).hidden = text === "";
}

function showSection(name, render, data) {
  const section = byId(name);
  section.hidden = !data;
  if (data) renderIfChanged(section.lastElementChild, data, render);
}

// The node that is selected until the user chooses one: the last of those with the lowest
// watermark.
function slowestNode(nodes) {
  const time = (node) => (node.finished ? Infinity : (node.watermark ?? -Infinity));
  return nodes.reduce(
    (slowest, node, id) => (time(node) <= time(nodes[slowest]) ? id : slowest),
    0,
  );
}

function showPlan() {
  const nodes = shown.job.run?.nodes ?? [];
  byId("plan").hidden = nodes.length === 0;
  byId("holder").hidden = nodes.length === 0 || ENDED.includes(shown.job.state);
  if (nodes.length === 0) return;
  const id = chosenNode ?? slowestNode(nodes);
  setText(byId("held"), `[${id}] ${nodes[id].name}`);
  setText(byId("reason"), nodes[id].holder.reason);
  setText(byId("engine"), shown.job.run.engine);
  graph.show(shown.id, nodes, id);
}

function showJob(id, job) {
  if (id !== shown?.id) {
    chosenNode = null;
    byId("outcome").hidden = true;
  }
  shown = { id, job };
  const run = job.run;
  const hasEnded = ENDED.includes(job.state);
  document.title = `${job.name || "job"} - StreamBox`;
  setText(byId("state"), job.state);
  byId("state").className = `badge ${job.state}`;
  const restarts = run?.restarts ? `; restarts: ${run.restarts}` : "";
  setText(byId("summary"), run ? duration(run.elapsedMillis) + restarts : "");
  byId("actions").hidden = hasEnded;
  byId("job").hidden = false;
  showNotice(
    "empty",
    run || hasEnded
      ? ""
      : "The job is starting, or runs on a Flink cluster, which has its own page.",
  );
  showSection("errors", errors, job.errors.length > 0 && job.errors);
  showSection("advice", advice, run?.advice.length > 0 && run.advice);
  setText(byId("period"), hasEnded ? "since the job last started" : "in the last 30 s");
  showSection("time", time, run?.time.some((each) => each.share > 0) && run.time);
  showSection("progress", progress, run?.progress);
  showSection("memory", memory, run?.memory);
  showSection("snapshots", snapshots, run?.snapshots);
  showSection("metrics", metrics, run && job.metrics);
  showPlan();
}

function showJobList(jobs, id) {
  renderIfChanged(byId("jobs"), jobs, () =>
    jobs.toReversed().map((job) => {
      const option = element(
        "option",
        "",
        `${job.id}: ${job.name || "job"} (${job.state.toLowerCase()})`,
      );
      option.value = job.id;
      return option;
    }),
  );
  byId("jobs").value = id;
  byId("jobs").hidden = jobs.length === 0;
}

async function refresh() {
  const jobs = await get("api/jobs");
  const asked = location.hash;
  const id = (jobs.find((job) => `#${job.id}` === asked) ?? jobs.at(-1))?.id;
  showJobList(jobs, id);
  if (id === undefined) return showNotice("empty", "No job has been submitted yet.");
  const job = await get(`api/jobs/${id}`);
  if (location.hash !== asked) return;
  // The job's id goes in the URL, so that a job that is submitted later does not replace the one on
  // screen.
  history.replaceState(null, "", `#${id}`);
  showJob(id, job);
}

async function poll() {
  try {
    await refresh();
    if (shown?.job.run && !ENDED.includes(shown.job.state)) graph.recordRates();
    showNotice("connection", "");
  } catch (error) {
    const hasEnded = ENDED.includes(shown?.job.state);
    const cause =
      error instanceof TypeError ? "The job's process no longer answers." : error.message;
    showNotice("connection", hasEnded ? "" : `${cause} This is the last that was seen.`);
  }
  setTimeout(poll, POLL_MILLIS);
}

byId("jobs").onchange = (event) => location.assign(`#${event.target.value}`);
addEventListener("hashchange", () => refresh().catch(() => {}));
offerActions(() => shown.id);
poll();
