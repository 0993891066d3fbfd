// The buttons that cancel, drain or save a job. Each asks the user to confirm first.

import { byId, setText } from "./dom.js";

const ACTIONS = {
  cancel: {
    question: "Cancel the job? What it has done since its last checkpoint is dropped.",
    answer: "Cancel the job",
    done: () => "The job has been told to stop.",
  },
  drain: {
    question: "Drain the job? It stops reading, outputs its open windows, and ends.",
    answer: "Drain the job",
    done: () => "The job has been told to drain.",
  },
  savepoint: {
    question: "Take a savepoint. A job can begin from it with --savepointPath.",
    answer: "Take the savepoint",
    done: (reply) => `The savepoint is in ${reply.path}`,
  },
};

function report(text, isError) {
  setText(byId("outcome"), text);
  byId("outcome").classList.toggle("danger", isError);
  byId("outcome").hidden = false;
}

async function act(jobId, name) {
  const body = JSON.stringify({ directory: byId("directory").value, stop: byId("stop").checked });
  report("Waiting for the job.", false);
  try {
    const response = await fetch(`api/jobs/${jobId}/${name}`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    report(ACTIONS[name].done(await response.json()), false);
  } catch (error) {
    report(error.message, true);
  }
}

export function offerActions(currentJobId) {
  const dialog = byId("confirm");
  byId("back").onclick = () => dialog.close();
  for (const [name, action] of Object.entries(ACTIONS)) {
    byId(name).onclick = () => {
      const jobId = currentJobId();
      setText(byId("question"), action.question);
      setText(byId("go"), action.answer);
      byId("destination").disabled = name !== "savepoint";
      dialog.querySelector("form").onsubmit = (event) => {
        event.preventDefault();
        dialog.close();
        act(jobId, name);
      };
      dialog.showModal();
    };
  }
}
