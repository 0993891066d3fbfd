// Draws the plan as layers of cards, one for each node, with the edges behind them.

import { element, renderIfChanged, shape } from "./dom.js";
import { count, duration, instant, percent } from "./units.js";

// How many rates, a second apart, a card's chart shows.
const HISTORY = 60;

export class Graph {
  #cards = [];
  #nodes = [];
  #edges = shape("svg", { "aria-hidden": true });

  constructor(root, onChoose) {
    this.root = root;
    this.onChoose = onChoose;
    new ResizeObserver(() => this.#drawEdges()).observe(root);
  }

  show(jobId, nodes, chosen) {
    this.#nodes = nodes;
    renderIfChanged(this.root, [jobId, nodes.length], () => this.#build());
    nodes.forEach((node, id) => {
      const card = this.#cards[id];
      card.box.classList.toggle("chosen", id === chosen);
      card.box.classList.toggle("holding", !node.finished && id === nodes[chosen].holder.node);
      renderIfChanged(card.figures, figuresOf(node), (all) => all.map(figure));
    });
    this.#drawEdges();
  }

  // Adds each node's latest rate to its history. This is called once a second.
  recordRates() {
    this.#cards.forEach((card, id) => {
      card.rates = [...card.rates, this.#nodes[id].inPerSecond].slice(-HISTORY);
      const most = Math.max(...card.rates, 1);
      const start = HISTORY - card.rates.length;
      // The chart is 90 wide and 20 high, so samples are 1.5 apart. The highest rate is drawn at
      // y = 1, and a rate of zero at y = 19.
      const points = card.rates.map((rate, i) => `${1.5 * (start + i)},${19 - (18 * rate) / most}`);
      card.line.setAttribute("points", points.join(" "));
    });
  }

  #build() {
    this.#cards = this.#nodes.map((node, id) => this.#card(node, id));
    const layer = (ids) => element("div", "layer", ...ids.map((id) => this.#cards[id].box));
    return [this.#edges, ...layersOf(this.#nodes).map(layer)];
  }

  #card(node, id) {
    const line = shape("polyline", {});
    const chart = shape("svg", {
      viewBox: "0 0 90 20",
      role: "img",
      "aria-label": "Records a second",
    });
    chart.append(line);
    const steps = node.steps.flatMap((step) => [
      element("span", `badge ${step.where}`, step.where.toLowerCase()),
      element("p", "", step.step, " ", element("span", "quiet", step.detail)),
    ]);
    const figures = element("dl", "figures");
    const title = element("h3", "", `[${id}] ${node.kind}`, chart);
    const box = element("article", "node", title, element("div", "steps", ...steps), figures);
    box.tabIndex = 0;
    box.addEventListener("focus", () => this.onChoose(id));
    return { box, figures, line, rates: [] };
  }

  #drawEdges() {
    const edge = (from, to, className) => {
      const [a, b] = [this.#cards[from].box, this.#cards[to].box];
      return shape("path", { d: route(a, b), class: className });
    };
    const edges = this.#nodes.flatMap((node, id) => [
      ...node.inputs.map((input) => edge(input, id, "main")),
      ...node.sideInputs.map((view) => edge(view, id, "side")),
    ]);
    this.#edges.replaceChildren(...edges);
  }
}

// A node is in a layer below all the nodes that it reads. It goes under its first input, so that
// few edges cross.
function layersOf(nodes) {
  const depths = [];
  const layers = [];
  nodes.forEach((node, id) => {
    depths[id] = Math.max(-1, ...[...node.inputs, ...node.sideInputs].map((i) => depths[i])) + 1;
    layers[depths[id]] ??= [];
    layers[depths[id]].push(id);
  });
  const placeOf = (id) => (id === undefined ? 0 : layers[depths[id]].indexOf(id));
  for (const layer of layers) {
    layer.sort((a, b) => placeOf(nodes[a].inputs[0]) - placeOf(nodes[b].inputs[0]));
  }
  return layers;
}

// An edge that skips a layer goes down the margin, or it would seem to end at a card in between.
function route(from, to) {
  const [x1, y1] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight];
  const [x2, y2] = [to.offsetLeft + to.offsetWidth / 2, to.offsetTop];
  const below = from.parentElement.offsetTop + from.parentElement.offsetHeight;
  const width = from.offsetParent?.offsetWidth ?? 0;
  const margin = x1 > width / 2 + 1 ? width - 8 : 8;
  const way =
    from.parentElement.nextSibling === to.parentElement
      ? `C${x1},${y2 - 8} ${x2},${below} ${x2},${y2 - 8}`
      : `v12 H${margin} V${y2 - 12} H${x2}`;
  // The SVG path goes down from one card and across to the other, and ends with an arrowhead.
  return `M${x1},${y1} V${below} ${way} V${y2} m-4,-6 l4,6 l4,-6`;
}

function figuresOf(node) {
  const flow = (total, rate) => `${count(Math.round(rate))}/s, ${count(total)}`;
  const watermark = node.watermark === null ? "none yet" : instant(node.watermark);
  return [
    ["In", flow(node.recordsIn, node.inPerSecond)],
    ["Out", flow(node.recordsOut, node.outPerSecond)],
    ["Threads", node.busyThreads.toFixed(1)],
    ["Back pressure", percent(node.backPressure), node.backPressure >= 0.5 ? "pressed" : ""],
    ["Delay", duration(node.delayMillis)],
    ["Watermark", node.finished ? "finished" : watermark],
  ];
}

function figure([name, value, className]) {
  return element("div", "", element("dt", "", name), element("dd", className, value));
}
