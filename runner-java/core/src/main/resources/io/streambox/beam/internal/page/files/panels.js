// Each function here makes the contents of one section of the page.

import { element } from "./dom.js";
import { bytes, duration, instant, percent } from "./units.js";

const quiet = (text) => element("p", "quiet", text);
const row = (left, ...right) =>
  element("tr", "", element("td", "", ...left), element("td", "", ...right));
const table = (rows) => element("table", "", ...rows);

function bar(share) {
  const made = element("progress");
  made.value = share;
  return made;
}

export function progress({ fraction, secondsLeft }) {
  const left =
    secondsLeft === null ? "" : `, about ${duration(1000 * Math.max(secondsLeft, 1))} left`;
  return [element("p", "", `${percent(fraction)} read${left}`), bar(fraction)];
}

// Activities past this many, and those that would round to 0%, are added up in one last line.
const MAX_ACTIVITIES = 10;
const MIN_SHARE = 0.005;

export function time(shares) {
  const line = (share, { kind, name, detail }) => {
    const note = kind === "harness" ? "and the steps fused with it" : detail;
    return element(
      "div",
      `activity ${kind}`,
      element("strong", "", `${Math.round(100 * share)}%`),
      bar(share),
      element("span", "badge", kind),
      element("p", "", name, " ", element("span", "quiet", note)),
    );
  };
  const listed = shares.slice(0, MAX_ACTIVITIES).filter((each) => each.share >= MIN_SHARE);
  const rest = shares.slice(listed.length).reduce((sum, each) => sum + each.share, 0);
  return [
    ...listed.map((each) => line(each.share, each.activity)),
    ...(rest >= MIN_SHARE ? [line(rest, { kind: "other", name: "", detail: "all the rest" })] : []),
  ];
}

export function memory(figures) {
  const tier = (name, used, limit) => [
    table([row([name], `${bytes(used)} of ${bytes(limit)}`)]),
    bar(used / limit),
  ];
  const hasHbm = figures.hbmBudget > 0;
  // The fractions of the allocations of low-urgency and high-urgency tasks that go to HBM.
  const knob = `low ${figures.knobLow.toFixed(2)}, high ${figures.knobHigh.toFixed(2)}`;
  return [
    ...(hasHbm ? tier("HBM", figures.hbm, figures.hbmBudget) : []),
    ...tier("DRAM", figures.dram, figures.budget - figures.hbm),
    ...tier("Java heap", figures.heap, figures.heapLimit),
    table([
      row(["Disk"], `${bytes(figures.disk)}; ${bytes(figures.spilled)} written`),
      row(["Peak, outside the heap"], bytes(figures.peak)),
      row(["Placement knob"], hasHbm ? knob : "no HBM in use"),
    ]),
  ];
}

export function snapshots({ checkpoints, latest }) {
  const rows = latest.toReversed().map((entry) => {
    const name = entry.savepoint ? ["Savepoint", quiet(entry.path)] : [instant(entry.takenAt)];
    return row(name, `${bytes(entry.bytes)} in ${duration(entry.millis)}`);
  });
  return [quiet(checkpoints > 0 ? `${checkpoints} taken` : "None taken"), table(rows)];
}

export function metrics(all) {
  const describe = ([what, number]) =>
    element("p", "", (what === "value" ? "" : `${what} `) + number.toLocaleString("en"));
  const rows = all.map((metric) =>
    row(
      [metric.name, quiet(`${metric.namespace}, in ${metric.step}`)],
      ...Object.entries(metric.values).map(describe),
    ),
  );
  return [all.length > 0 ? table(rows) : quiet("The pipeline has reported none")];
}

// A harness's message is a whole trace, which ends with the cause.
function gist(message) {
  const lines = message.trim().split("\n");
  return lines.length === 1 ? message : `${lines[0]} … ${lines.at(-1)}`;
}

export function advice(sentences) {
  return sentences.map((sentence) => element("p", "", sentence));
}

export function errors(all) {
  return all.toReversed().map((error, place) => {
    const summary = element("summary", "", `${instant(error.at)} ${gist(error.message)}`);
    const made = element("details", "", summary, element("pre", "", error.stack));
    made.open = place === 0;
    return made;
  });
}
