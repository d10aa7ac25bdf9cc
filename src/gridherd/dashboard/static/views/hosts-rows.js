// A host in the table, and the details that open below it.

import { h } from "../dom.js";
import { bytes, count, number } from "../format.js";
import { href } from "../router.js";
import { badge, facts, icon, meter } from "../widgets.js";

export const MEMORY = "mem_free";
export const isWorker = (host) => host.state !== "login";
// Of workers, from well to ill.
export const STATE_TONES = { open: "good", maintenance: "held", closed: "warning", down: "danger" };
const JOBS_IN_ROW = 3;
// More load than this for each processor means that jobs use more than they asked for.
const OVERLOAD = 1.25;
const NEARLY_FULL = 0.9;

const memoryOf = (host) => host.resources.find((resource) => resource.name === MEMORY);
export const memoryFirst = (resources) => resources.toSorted((one, other) => (other.name === MEMORY) - (one.name === MEMORY));
export const amountOf = (resource, value) => (resource.is_size ? bytes(value) : number(value));
const sayFree = (resource) => `${amountOf(resource, resource.free)} of ${amountOf(resource, resource.total)}`;
export const loadTone = (load, processors) => (load > OVERLOAD * processors ? "danger" : "muted");

// One with a name can be sorted by. Hosts that are down have no measures, and go below the idle.
export const COLUMNS = [
  { name: "name", title: "Host" },
  { name: "state", title: "State", key: (host) => Object.keys(STATE_TONES).indexOf(host.state) },
  { name: "slots", title: "Slots in use", key: (host) => host.used_slots },
  { name: "free", title: "Free", key: (host) => host.free_slots, classes: "number" },
  { name: "load", title: "Load", key: (host) => (host.load ?? -1) / host.processors, classes: "wide-only" },
  { name: "memory", title: "Memory in use", key: (host) => (host.memory_used ?? -1) / host.memory, classes: "wide-only" },
  { name: "spare", title: "Unclaimed", key: (host) => memoryOf(host)?.free ?? 0, classes: "wide-only" },
  { title: "Jobs", classes: "wide-only" },
];

/** Slots that are neither used nor free are kept from jobs, as by a closed queue or an exclusive job. */
export function slotsMeter({ slots, used_slots: used, free_slots: free }) {
  const kept = Math.max(slots - used - free, 0);
  const label = `${number(used)} in use, ${number(free)} free${kept ? `, ${number(kept)} unavailable` : ""}`;
  return meter([["running", used], ["unavailable", kept]], slots, label);
}

export function hostRows(host, isOpen, toggle) {
  const gauge = (bar, text) => h("div.gauge", bar, h("span", text));
  const measure = (value, total, tone, text, label) => (value == null ? h("span.muted", "–") : gauge(meter([[tone, value]], total, label), text));
  const { load, processors, memory, memory_used: used } = host;
  const spare = memoryFirst(host.resources);
  const row = h(
    "tr",
    { "data-key": host.name },
    h("th", { scope: "row" }, h("button.disclosure", { "aria-expanded": isOpen, title: host.name, onclick: () => toggle(host.name) }, icon("right"), h("span.clip", host.name))),
    h("td", { title: host.why_closed }, host.exclusive && host.state === "open" ? badge("running", "exclusive") : badge(STATE_TONES[host.state] ?? "muted", host.state)),
    h("td", gauge(slotsMeter(host), `${number(host.used_slots)} / ${number(host.slots)}`)),
    h("td.number", { class: host.free_slots ? null : "muted" }, number(host.free_slots)),
    h("td.wide-only", measure(load, processors, loadTone(load, processors), load?.toFixed(2), `Load on ${count(processors, "processor")}`)),
    h("td.wide-only", measure(used, memory, used > NEARLY_FULL * memory ? "danger" : "muted", `${bytes(used ?? 0)} / ${bytes(memory)}`, "Measured on the host")),
    h("td.wide-only", h("div.clip.spare", { class: host.free_slots ? null : "muted" }, spare.map((each) => `${amountOf(each, each.free)}${each.name === MEMORY ? "" : ` ${each.name}`}`).join(" · "))),
    h("td.wide-only", jobLinks(host, JOBS_IN_ROW)),
  );
  return [row, isOpen && h("tr.details", { "data-key": `${host.name} details` }, h("td", { colspan: COLUMNS.length }, details(host)))];
}

function jobLinks(host, most = Infinity) {
  const shown = host.jobs.slice(0, most);
  const more = host.job_count - shown.length;
  return h("span.links", shown.map((id) => h("a", { href: href(`/jobs/${id}`) }, String(id))), more > 0 && h("span.muted", `+${number(more)}`));
}

function details(host) {
  const queue = ({ name, slots, used_slots: used, why_closed: closed }) => h("div", `${name}: ${number(used)} of ${count(slots, "slot")} in use`, closed && closed !== host.why_closed && `; ${closed}`);
  return facts([
    ["Takes no jobs", host.why_closed && host.why_closed[0].toUpperCase() + host.why_closed.slice(1)],
    ["Machine", `${host.arch}, ${count(host.processors, "processor")}, ${bytes(host.memory)}`],
    ["Measured", host.load != null && `Load ${host.load.toFixed(2)}, ${bytes(host.memory_used)} of memory in use`],
    ["Queues", host.queues.length > 0 && host.queues.map(queue)],
    ["Unclaimed", host.resources.length > 0 && host.resources.map((each) => h("div", `${each.name}: ${sayFree(each)}`))],
    ["Jobs", host.job_count > 0 && jobLinks(host)],
  ]);
}
