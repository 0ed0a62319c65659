// The status page. Whatever the API returns is only ever put in text nodes, and IDs stay strings.

/**
 * @typedef {{code: string, subject: string, message: string}} Problem
 * @typedef {{address: string, version: string, state: string, last_seen: string}} Allocator
 * @typedef {{healthy: boolean, store: {kind: string, state: string}, allocators: Allocator[],
 *            agents: {live: number, stale: number}, problems: Problem[]}} Status
 * @typedef {{at: string, used_ratio: number}} Point
 * @typedef {{name: string, kind: string, level: string, model: string, used_ratio: number, remaining: ?string,
 *            per_day: ?string, wasted: ?string, exhausts_at: ?string, days_left: ?number, doubling_days: ?number,
 *            workers: ?number, free_workers: ?number, history: Point[], forecast: Point[]}} Capacity
 * @typedef {{name: string, host: string, state: string, version: string, last_seen: string, served: string,
 *            held: string}} Agent
 * @typedef {{agent: string, host: string, granted_at: string, first: ?string, last: ?string, worker: ?number,
 *            from: string, until: string}} Lease
 * @typedef {{datacenter: number, worker: number, agent: ?string, free_at: ?string}} WorkerInfo
 * @typedef {Node | string} Content
 */
/**
 * @template T
 * @typedef {[heading: string, cell: (row: T) => Content, classes?: string]} Column
 */

const REFRESH_MS = 10_000;
const FIRST_ROWS = 10;
const MORE_ROWS = 100;
const MOST_PROBLEMS = 5;
const LEVELS = ["emergency", "critical", "warning", "ok"];
const BUILT_IN = ["uuid4", "uuid7", "ulid", "ksuid", "nanoid", "objectid"];

// Elements

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const field = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (find(selector));

/** @type {(tag: string, className: string, ...children: Content[]) => HTMLElement} */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Content[]) => SVGElement} */
function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** `key` lets it keep the focus when its list is drawn again.
 * @type {(className: string, label: string, key: string, action: () => void) => HTMLElement} */
function button(className, label, key, action) {
  const element = make("button", className, label);
  element.dataset.key = key;
  element.onclick = action;
  return element;
}

const badge = (/** @type {string} */ tone, text = tone) => make("span", `badge ${tone}`, text);

/** @param {number} ratio */
function bar(ratio) {
  const fill = make("span", ratio < 0.25 ? "green" : ratio < 0.5 ? "yellow" : ratio <= 0.8 ? "orange" : "red");
  fill.style.width = `${100 * ratio}%`;
  return make("span", "use", make("span", "bar", fill), percent(ratio));
}

/** A table that shows its first rows, and more on request. Returns the function that fills it.
 * @template T
 * @param {string} section
 * @param {string} empty
 * @param {Column<T>[]} columns
 * @param {(row: T) => string} [searched] */
function list(section, empty, columns, searched = () => "") {
  const place = find(`${section} .list`);
  const search = field(`${section} input`);
  let limit = FIRST_ROWS;
  /** @type {T[]} */
  let all = [];
  const fill = (rows = all) => {
    all = rows;
    const wanted = search?.value.trim().toLowerCase() ?? "";
    const found = all.filter((row) => searched(row).toLowerCase().includes(wanted));
    const line = (/** @type {T} */ row) => make("tr", "", ...columns.map(([, cell, classes]) => make("td", classes ?? "", cell(row))));
    const head = make("tr", "", ...columns.map(([heading, , classes]) => make("th", classes?.replace("id", "") ?? "", heading)));
    const table = make("table", "", make("thead", "", head), make("tbody", "", ...found.slice(0, limit).map(line)));
    const focused = place.contains(document.activeElement) && /** @type {HTMLElement} */ (document.activeElement).dataset.key;
    const scrolled = place.firstElementChild?.scrollLeft ?? 0;
    place.replaceChildren(found.length > 0 ? make("div", "scroll", table) : make("p", "faint", wanted ? "Nothing matches." : empty));
    place.children[0].scrollLeft = scrolled;
    if (found.length > limit) {
      const more = button("", "Show more", "more", () => ((limit += MORE_ROWS), fill()));
      place.append(make("div", "more", more, make("span", "faint", `${limit} of ${count(String(found.length))}`)));
    }
    [...place.querySelectorAll("button")].find((each) => each.dataset.key === focused)?.focus({ preventScroll: true });
  };
  search?.addEventListener("input", () => fill());
  return fill;
}

// Words and figures

const count = (/** @type {?string} */ digits) => (digits === null ? "–" : BigInt(digits).toLocaleString("en-US"));
const percent = (/** @type {number} */ ratio) => `${(Math.floor(1000 * ratio) / 10).toFixed(1)}%`;
const moment = (/** @type {?string} */ time) => (time === null ? "–" : `${time.slice(0, 19).replace("T", " ")} UTC`);
const words = (/** @type {string} */ code) => code.replaceAll("_", " ");

/** @param {number} days */
function roughly(days) {
  const years = days / 365.2425;
  if (years >= 1e6) return "over a million years";
  if (years >= 2) return `${years.toLocaleString("en-US", { maximumFractionDigits: years < 100 ? 1 : 0 })} years`;
  return days >= 2 ? `${Math.round(days)} days` : `${Math.round(24 * days)} hours`;
}

/** @param {Capacity} sequence */
function runsOut({ days_left, model }) {
  if (days_left === null) return model === "idle" ? "not while idle" : "too soon to say";
  return days_left === 0 ? "now" : `in ${roughly(days_left)}`;
}

/** @param {Capacity} sequence */
function outlook(sequence) {
  const { model, per_day, doubling_days, exhausts_at, wasted } = sequence;
  const end = exhausts_at ? `on ${exhausts_at.slice(0, 10)}` : runsOut(sequence);
  if (model === "clock") return `Its time bits end ${end}. ${sequence.free_workers} of ${sequence.workers} worker IDs are free.`;
  const lost = wasted && wasted !== "0" ? ` Restarts have wasted ${count(wasted)} IDs.` : "";
  if (model === "unknown") return `There is too little history for a forecast.${lost}`;
  if (model === "idle") return `It is idle, so it has no date.${lost}`;
  return `At ${count(per_day)} a day, ${doubling_days ? `doubling every ${roughly(doubling_days)}` : "steady"}, it runs out ${end}.${lost}`;
}

/** @param {Lease} lease */
const extent = (lease) =>
  lease.first ? `${lease.first} – ${lease.last}` : `worker ${lease.worker}, ${moment(lease.from)} – ${moment(lease.until)}`;

/** @type {(sequence: Capacity, width: number) => SVGElement} */
function chart(sequence, width) {
  const [height, left, right, top, bottom] = [220, 46, 10, 12, 26];
  const time = (/** @type {Point} */ point) => Date.parse(point.at);
  const now = sequence.history[sequence.history.length - 1];
  const first = time(sequence.history[0]);
  // An end that is ages away would squeeze the history to nothing, so then it is left out.
  const forecast = sequence.forecast.every((point) => time(point) - first < 100 * (time(now) - first)) ? sequence.forecast : [];
  const last = Math.max(first + 1000, time(forecast.at(-1) ?? now));
  const most = forecast.length > 0 || now.used_ratio === 0 ? 1 : Math.min(1, 1.25 * now.used_ratio);
  const x = (/** @type {number} */ at) => left + ((width - left - right) * (at - first)) / (last - first);
  const y = (/** @type {number} */ ratio) => height - bottom - ((height - bottom - top) * ratio) / most;
  const path = (/** @type {Point[]} */ points) => points.map((point) => `${x(time(point))},${y(point.used_ratio)}`).join(" ");
  const share = (/** @type {number} */ ratio) => `${(100 * ratio).toLocaleString("en-US", { maximumSignificantDigits: 2, notation: ratio > 0 && ratio < 1e-4 ? "scientific" : "standard" })}%`;
  const date = (/** @type {number} */ at) => new Date(at).toISOString().slice(...(last - first < 2 * 864e5 ? [11, 16] : [0, 10]));
  return draw(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${percent(sequence.used_ratio)} used. ${outlook(sequence)}` },
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((step) => [
      draw("line", { x1: left, x2: width - right, y1: y(step * most), y2: y(step * most) }),
      draw("text", { x: left - 6, y: y(step * most) + 4, "text-anchor": "end" }, share(step * most)),
    ]),
    ...["start", "middle", "end"].map((anchor, i) => {
      const at = first + ((last - first) * i) / 2;
      return draw("text", { x: x(at), y: height - 6, "text-anchor": anchor }, date(at));
    }),
    draw("polygon", { points: `${left},${y(0)} ${path(sequence.history)} ${x(time(now))},${y(0)}` }),
    draw("polyline", { points: path(sequence.history) }),
    draw("polyline", { points: path(forecast), class: "dashed" }),
    draw("circle", { cx: x(time(now)), cy: y(now.used_ratio), r: 4 }),
  );
}

// The API

class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** @type {(path: string, query?: Record<string, string>) => Promise<any>} */
async function ask(path, query = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { headers, signal: AbortSignal.timeout(REFRESH_MS) });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.error);
  return reply;
}

const explain = (/** @type {unknown} */ error) =>
  error instanceof Refusal ? error.message : "The allocator does not answer.";

// The sections

let selected = "";

const showCapacity = list("#capacity", "No sequence yet. Create one with: idlease sequence create NAME", /** @type {Column<Capacity>[]} */ ([
  ["Sequence", ({ name }) => {
    const element = button("name", name, `sequence ${name}`, () => select(name));
    element.ariaPressed = String(name === selected);
    return element;
  }],
  ["Kind", (row) => row.kind, "minor"],
  ["Used", (row) => bar(row.used_ratio)],
  ["Runs out", runsOut],
  ["Level", (row) => badge(row.level)],
  ["Remaining", (row) => (row.workers ? `${row.free_workers} worker IDs` : count(row.remaining)), "number minor"],
  ["A day", (row) => count(row.per_day), "number minor"],
]), (row) => row.name);

const showLeases = list("#leases", "No lease yet.", /** @type {Column<Lease>[]} */ ([
  ["Agent", (row) => row.agent],
  ["Host", (row) => row.host, "minor"],
  ["Granted", (row) => moment(row.granted_at), "minor"],
  ["Lease", extent, "id"],
]));

const showWorkers = list("#workers", "All are free.", /** @type {Column<WorkerInfo>[]} */ ([
  ["Worker ID", (row) => String(row.worker)],
  ["Datacenter", (row) => String(row.datacenter), "minor"],
  ["Agent", (row) => row.agent ?? "–"],
  ["Free at", (row) => moment(row.free_at)],
]));

const showAgents = list("#agents", "No agent has reported.", /** @type {Column<Agent>[]} */ ([
  ["Name", (row) => row.name],
  ["Host", (row) => row.host, "minor"],
  ["State", (row) => badge(row.state)],
  ["Version", (row) => row.version, "minor"],
  ["Last seen", (row) => moment(row.last_seen), "minor"],
  ["Served", (row) => count(row.served), "number"],
  ["Holds", (row) => count(row.held), "number minor"],
]), (row) => `${row.name} ${row.host} ${row.state}`);

const showAllocators = list("#allocators", "", /** @type {Column<Allocator>[]} */ ([
  ["Address", (row) => row.address],
  ["State", (row) => badge(row.state)],
  ["Version", (row) => row.version],
  ["Last seen", (row) => moment(row.last_seen), "minor"],
]));

/** @type {(status: Status, sequences: Capacity[]) => void} */
function showSummary(status, sequences) {
  const { problems, store, agents } = status;
  const health = !status.healthy ? badge("emergency", "Needs attention") : badge(problems.length ? "warning" : "ok", problems.length ? "Healthy, with warnings" : "Healthy");
  if (find("#health").textContent !== health.textContent) find("#health").replaceChildren(health);
  const live = status.allocators.filter((allocator) => allocator.state === "live").length;
  const [soonest] = sequences.filter((each) => each.days_left !== null).sort((a, b) => Number(a.days_left) - Number(b.days_left));
  find("#summary").replaceChildren(
    ...[
      ["Store", words(store.state), store.kind],
      ["Allocators", `${live} live`, `${status.allocators.length - live} silent`],
      ["Agents", `${count(String(agents.live))} live`, `${agents.stale} stale`],
      ["First to run out", soonest?.name ?? "–", soonest ? runsOut(soonest) : "no forecast yet"],
    ].map(([name, value, note]) => make("div", "", make("dt", "", name), make("dd", "", value), make("dd", "faint", note))),
  );
  const tone = (/** @type {Problem} */ { code }) => LEVELS.find((level) => code === `capacity_${level}`) ?? "emergency";
  const worst = problems.toSorted((a, b) => LEVELS.indexOf(tone(a)) - LEVELS.indexOf(tone(b))).slice(0, MOST_PROBLEMS);
  find("#problems").replaceChildren(
    ...worst.map((problem) => make("p", `problem ${tone(problem)}`, make("b", "", `${problem.subject}: ${words(problem.code)}`), problem.message.replaceAll("`", ""))),
    ...(problems.length > worst.length ? [make("p", "faint", `And ${problems.length - worst.length} more, which idlease status lists.`)] : []),
  );
}

async function showSelected() {
  const sequence = selected;
  find("#forecast").hidden = find("#leases").hidden = sequence === "";
  if (sequence === "") return;
  const [{ sequences: [capacity] }, { leases }] = await Promise.all([ask("capacity", { sequence }), ask("leases", { sequence })]);
  const workers = capacity.workers ? (await ask("workers", { sequence })).workers : null;
  if (sequence !== selected) return;
  find("#forecast h2").textContent = `Use of ${sequence}`;
  find("#chart").replaceChildren(chart(capacity, find("#chart").clientWidth));
  find("#outlook").textContent = outlook(capacity);
  find("#leases h2").textContent = `Latest leases of ${sequence}`;
  showLeases(leases);
  find("#workers").hidden = workers === null;
  find("#workers h2").textContent = `Worker IDs of ${sequence}`;
  showWorkers(workers ?? []);
}

/** @param {string} name */
function select(name) {
  selected = field("#lookup-name").value = name;
  showCapacity();
  showSelected().catch(showOutage);
}

/** @param {unknown} error */
function showOutage(error) {
  if (error instanceof Refusal && ["unauthorized", "forbidden"].includes(error.code)) return signOut(error.message);
  find("main").hidden = find("#sign-out").hidden = find("#outage").hidden = false;
  find("#outage").textContent = `${explain(error)} What is shown may be out of date.`;
  if (!(error instanceof Refusal)) find("#health").replaceChildren(badge("emergency", "Unreachable"));
}

async function refresh() {
  if (sessionStorage.getItem("token") === null) return;
  // The status and the agents are known even while the store is down.
  const capacity = ask("capacity");
  const [status, { agents }, { sequences }] = await Promise.all([ask("status"), ask("agents"), capacity.catch(() => ({ sequences: [] }))]);
  find("main").hidden = find("#sign-out").hidden = false;
  find("#sign-in").hidden = true;
  showSummary(status, sequences);
  showAgents(agents);
  showAllocators(status.allocators);
  await capacity;

  /** @type {Capacity[]} */
  const urgent = sequences.sort((/** @type {Capacity} */ a, /** @type {Capacity} */ b) =>
    LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) || (a.days_left ?? 1e300) - (b.days_left ?? 1e300) || b.used_ratio - a.used_ratio);
  const names = urgent.map((sequence) => sequence.name);
  if (!names.includes(selected)) selected = names[0] ?? "";
  field("#lookup-name").value ||= selected;
  find("#names").replaceChildren(...[...names, ...BUILT_IN].map((name) => new Option(name)));
  showCapacity(urgent);
  await showSelected();
  find("#outage").hidden = true;
  find("#updated").textContent = `Updated ${new Date().toISOString().slice(11, 19)} UTC`;
}

/** @type {(sequence: string, id: string) => Promise<[string, Content][]>} */
async function lookUp(sequence, id) {
  const whois = BUILT_IN.includes(sequence) ? null : await ask("whois", { sequence, id });
  // A plain number has no fields to decode.
  const parts = await ask("decode", { sequence, id }).catch((error) => (whois ? {} : Promise.reject(error)));
  const lease = whois?.lease;
  const rows = [
    ["ID", make("span", "id", id)],
    ["Verdict", whois && badge(lease ? "ok" : "warning", words(whois.verdict))],
    ["Warning", whois?.suspect?.message],
    ["Agent", lease && `${lease.agent} on ${lease.host}`],
    ["Granted", lease && moment(lease.granted_at)],
    ["Lease", lease?.first && make("span", "id", extent(lease))],
    ["Made at", parts.time],
    ["Value", parts.value],
    ["Datacenter", parts.datacenter?.toString()],
    ["Worker ID", parts.worker?.toString()],
    ["Counter", parts.counter?.toString()],
  ];
  return /** @type {[string, Content][]} */ (rows.filter(([, value]) => value));
}

function signOut(reason = "") {
  sessionStorage.removeItem("token");
  find("main").hidden = find("#sign-out").hidden = true;
  find("#sign-in").hidden = false;
  find("#sign-in-error").textContent = reason;
  find("#health").replaceChildren();
  find("#updated").replaceChildren();
  field("#token").focus();
}

find("#sign-out").onclick = () => signOut();

find("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = field("#token").value.trim();
  field("#token").value = "";
  if (!/^[!-~]+$/.test(token)) return signOut("A token is one word of letters and digits.");
  sessionStorage.setItem("token", token);
  refresh().catch(showOutage);
};

find("#lookup").onsubmit = async (event) => {
  event.preventDefault();
  const rows = await lookUp(field("#lookup-name").value.trim(), field("#lookup-id").value.trim())
    .catch((error) => /** @type {[string, Content][]} */ ([["Error", make("span", "error", explain(error))]]));
  find("#answer").replaceChildren(...rows.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
};

if (sessionStorage.getItem("token") === null) signOut();
refresh().catch(showOutage);
setInterval(() => document.hidden || refresh().catch(showOutage), REFRESH_MS);
