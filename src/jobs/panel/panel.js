// Whatever comes from a job enters the page only as a text node or an attribute's value.

const REFRESH_MS = 1000;
const LONGEST_LOG = 400_000;
const SVG_TAGS = new Set(["svg", "g", "line", "rect", "circle", "polyline", "text", "title"]);

const byId = (id) => document.getElementById(id);

function make(tag, attributes = {}, ...children) {
  const namespace = SVG_TAGS.has(tag) ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Leaves alone what has not changed, which keeps the focus, a selection and a tooltip.
function show(parent, ...children) {
  const nodes = children.map((child) => (typeof child === "string" ? new Text(child) : child));
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  nodes.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
}

function showOrHide(element, text) {
  element.hidden = !text;
  show(element, text);
}

async function call(path, method = "GET", secret = localStorage.getItem("key")) {
  const response = await fetch(`api/${path}`, { method, headers: { Authorization: `Bearer ${secret}` } }).catch(() => {
    throw new Error("The panel does not answer. Is `kerata job panel` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const get = async (path) => (await call(path)).json();

// Trades the link's secret for the key. Unlike a cookie, localStorage is closed to the pages of other ports.
async function enter() {
  const [, secret] = location.hash.match(/^#secret=(\w+)/) ?? [];
  if (!secret) return;
  history.replaceState(null, "", location.pathname);
  // This browser may have used the link before, and then has the key.
  const response = await call("key", "POST", secret).catch(() => null);
  if (response) localStorage.setItem("key", await response.text());
}

// Words and numbers

const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");
const clock = (seconds) => `${Math.floor(seconds / 3600)}:${twoDigits((seconds / 60) % 60)}:${twoDigits(seconds % 60)}`;
const short = (value) => String(Number(value.toPrecision(4)));
const percent = (share) => `${(100 * share).toFixed(3)}%`;
const money = (amount, job) => `${amount.toFixed(2)} ${job.request.currency}`.trim();
const titleOf = (job) => job.request.name || `Job ${job.id}`;
const machineOf = ({ request }) => (request.zone ? `${request.accelerator_type} ${request.tier}` : request.provider);

function stateOf(job) {
  const state = job.abandoned ? "abandoned" : job.state;
  return make("span", { class: `state ${state}` }, state.replaceAll("-", " "));
}

// The multiples of a round step, about `count` of them, from `low` to `high`.
function ticks(low, high, count, steps = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10((high - low) / count)))) {
  const step = steps.find((candidate) => candidate >= (high - low) / count) ?? steps.at(-1);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// The parts of the page

function listEntry(job, isChosen) {
  const facts = [`#${job.id}`, machineOf(job), ...(job.cost > 0 ? [money(job.cost, job)] : [])];
  const parts = [make("b", {}, titleOf(job)), stateOf(job), make("small", {}, facts.join(" · "))];
  return make("li", {}, make("a", { href: `#${job.id}`, "aria-current": isChosen }, ...parts));
}

function figure(id, label, value, detail, attributes = {}) {
  return make("div", {}, make("dt", {}, label), make("dd", { id, ...attributes }, value, make("small", {}, detail)));
}

function figures(job, now) {
  const { price, max_cost, max_hours } = job.request;
  const priced = job.cost > 0 || price > 0;
  const rate = max_cost ? `of at most ${money(max_cost, job)}` : `at ${money(price, job)} an hour`;
  const compared = job.saving !== null;
  const machines = job.attempts.filter((attempt) => attempt.acquired).length;
  return [
    figure("time", "Time", clock((job.closed ?? now) - job.submitted), max_hours ? `of at most ${max_hours} h` : "no limit"),
    figure("preemptions", "Preemptions", `${job.preemptions}`, `${machines} machine${machines === 1 ? "" : "s"} used`),
    figure("cost", job.closed ? "Cost" : "Cost so far", priced ? money(job.cost, job) : "–", priced ? rate : "needs --price"),
    compared
      ? figure("saving", "Saving", `${Math.round(100 * job.saving)}%`, `on demand: ${money(job.on_demand_cost, job)}`, {
          class: job.saving < 0 ? "negative" : "",
        })
      : figure("no-saving", "Saving", "–", job.request.on_demand_price ? "no machine yet" : "needs --on-demand-price"),
  ];
}

// Each phase of an attempt, as [class, from, to].
function phasesOf(attempt, now) {
  const end = attempt.ended ?? Math.min(now, attempt.deadline ?? now);
  const { requested, acquired, started, saved } = attempt;
  const kept = attempt.outcome === "preempted" ? (saved ?? started) : end;
  const phases = [["asking", requested, acquired ?? end]];
  if (acquired) phases.push(["preparing", acquired, started ?? end]);
  if (started) phases.push(["working", started, kept], ["lost", kept, end]);
  return phases.filter(([, from, to]) => to > from);
}

// Refusals in a row share a line.
function rowsOf(attempts) {
  const rows = [];
  for (const attempt of attempts) {
    const last = rows.at(-1);
    if (attempt.outcome === "no-capacity" && last?.[0].outcome === "no-capacity") last.push(attempt);
    else rows.push([attempt]);
  }
  return rows;
}

function timeline(job, now) {
  const ROW = 22;
  const length = Math.max((job.closed ?? now) - job.submitted, 1);
  const share = (time) => (time - job.submitted) / length;
  const rows = rowsOf(job.attempts);
  const bottom = rows.length * ROW;
  const steps = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 604800];
  const grid = ticks(0, length, 8, steps).flatMap((seconds) => {
    const x = percent(seconds / length);
    return [make("line", { x1: x, x2: x, y2: bottom }), make("text", { x, y: bottom + 14, "text-anchor": "middle" }, clock(seconds))];
  });
  const lines = rows.map((row, i) => {
    const { number, outcome, ended, machine } = row[0];
    const bars = row
      .flatMap((attempt) => phasesOf(attempt, now))
      .map(([kind, from, to]) => {
        const box = { class: kind, x: percent(share(from)), width: percent((to - from) / length), y: 4, height: 13, rx: 2 };
        return make("rect", box, make("title", {}, `${machine}: ${clock(to - from)}`));
      });
    if (outcome === "preempted") bars.push(make("circle", { class: "preemption", cx: percent(share(ended)), cy: 10.5, r: 5 }));
    const numbers = row.length > 1 ? `${number}–${row.at(-1).number}` : `${number}`;
    const label = outcome === "open" ? job.state : outcome.replace("-", " ");
    return make(
      "g",
      { class: "attempt", transform: `translate(0 ${i * ROW})` },
      make("text", { x: -190, y: 15 }, `Attempt ${numbers}`),
      make("text", { class: "outcome", x: -95, y: 15 }, label),
      ...bars,
    );
  });
  return make("svg", { height: bottom + 20, role: "img", "aria-label": "The attempts over time" }, ...grid, ...lines);
}

function chart(name, curves) {
  const HEIGHT = 150;
  const points = curves.flatMap((curve) => curve.points);
  const extreme = (pick, axis) => points.reduce((best, point) => pick(best, point[axis]), points[0][axis]);
  const [least, most, right] = [extreme(Math.min, 1), extreme(Math.max, 1), Math.max(extreme(Math.max, 0), 1)];
  const margin = (most - least) * 0.06 || Math.abs(most) * 0.1 || 1;
  const [low, high] = [least - margin, most + margin];
  const y = (value) => (HEIGHT * (high - value)) / (high - low);

  const levels = ticks(low, high, 5).flatMap((value) => [
    make("line", { x2: "100%", y1: y(value), y2: y(value) }),
    make("text", { x: -8, y: y(value) + 4, "text-anchor": "end" }, short(value)),
  ]);
  const epochs = ticks(0, right, 8)
    .filter(Number.isInteger)
    .map((epoch) => make("text", { x: percent(epoch / right), y: HEIGHT + 16, "text-anchor": "middle" }, `${epoch}`));
  const kindOf = (curve) => (curve.name === name ? "training" : "validation");
  const lines = curves.map((curve) => {
    const path = curve.points.map(([epoch, value]) => `${epoch / right},${y(value)}`).join(" ");
    const [epoch, value] = curve.points.at(-1);
    return make(
      "g",
      { class: kindOf(curve), "data-curve": curve.name },
      make("svg", { viewBox: `0 0 1 ${HEIGHT}`, preserveAspectRatio: "none" }, make("polyline", { points: path })),
      make("circle", { cx: percent(epoch / right), cy: y(value), r: 3 }),
    );
  });
  const legend = curves.map((curve) => make("li", { class: kindOf(curve) }, `${kindOf(curve)} ${short(curve.points.at(-1)[1])}`));
  const plot = make("svg", { height: HEIGHT, role: "img", "aria-label": `${name} by epoch` }, ...levels, ...epochs, ...lines);
  return make(
    "section",
    {},
    make("header", {}, make("h3", {}, name), make("small", {}, "by epoch"), make("ul", { class: "legend" }, ...legend)),
    make("div", { class: "plot" }, plot),
  );
}

// A value and its validation share a chart, and the loss comes first.
function charts(curves) {
  const baseOf = (curve) => curve.name.replace(/^val_/, "");
  const names = [...new Set(curves.map(baseOf))].sort((a, b) => (b === "loss") - (a === "loss"));
  return names.map((name) => chart(name, curves.filter((curve) => baseOf(curve) === name)));
}

function appendToLog(id, page, isFirst) {
  const log = byId("log");
  const follows = isFirst || log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  if (isFirst) log.replaceChildren();
  if (page.text) log.append(page.text);
  const isTooLong = log.textContent.length > LONGEST_LOG;
  if (isTooLong) log.textContent = log.textContent.slice(-LONGEST_LOG / 2);
  if (isFirst || isTooLong) {
    show(byId("log-note"), page.from_start && !isTooLong ? "" : `This is its end; kerata job logs ${id} prints it all.`);
  }
  if (follows) log.scrollTop = log.scrollHeight;
}

function showJob(job, now) {
  show(byId("name"), titleOf(job));
  show(byId("state"), stateOf(job));
  show(byId("command"), job.command_line);
  const abandoned = `Its runner has died, and its machine may still cost money. Cancel it, or run: kerata job resume ${job.id}`;
  showOrHide(byId("message"), job.abandoned ? abandoned : job.message);
  const cancel = byId("cancel");
  cancel.hidden = job.closed !== null;
  cancel.disabled = job.cancel_requested && !job.abandoned;
  show(cancel, cancel.disabled ? "Cancelling…" : "Cancel job");
  show(byId("figures"), ...figures(job, now));
  show(byId("timeline"), timeline(job, now));
}

// Keeping up to date

let shown = null; // The job on the page, and how far its log has been read.

async function refresh() {
  await enter();
  const { now, jobs } = await get("jobs");
  const job = jobs.find(({ id }) => `#${id}` === location.hash) ?? jobs.find(({ id }) => id === shown?.id) ?? jobs.at(-1);
  show(byId("jobs"), ...jobs.toReversed().map((each) => listEntry(each, each === job)));
  byId("empty").hidden = Boolean(job);
  byId("job").hidden = !job;
  if (!job) return;

  const isFirst = shown?.id !== job.id;
  const page = await get(`jobs/${job.id}/log${isFirst ? "" : `?cursor=${shown.cursor}`}`);
  if (isFirst || page.text) show(byId("charts"), ...charts(await get(`jobs/${job.id}/curves`)));
  showJob(job, now);
  appendToLog(job.id, page, isFirst);
  shown = { id: job.id, cursor: page.cursor };
}

let queue = Promise.resolve();

// One thing at a time, so that no piece of the log is added twice.
function enqueue(work) {
  queue = queue.then(work).then(
    () => showOrHide(byId("error"), ""),
    (error) => showOrHide(byId("error"), error.message),
  );
  return queue;
}

byId("cancel").addEventListener("click", () => {
  const { id } = shown;
  show(byId("question"), `Cancel job ${id}?`);
  byId("confirm-cancel").onclick = () => enqueue(() => call(`jobs/${id}/cancel`, "POST").then(refresh));
  byId("confirm").showModal();
});
addEventListener("hashchange", () => enqueue(refresh));

for (;;) {
  await enqueue(refresh);
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
