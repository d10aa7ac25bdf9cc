// The cluster as a whole: its totals, a square for each host, and its routes.

import { h } from "../dom.js";
import { count, number, sum } from "../format.js";
import { badge, card, meter, stat } from "../widgets.js";
import { MEMORY, STATE_TONES, amountOf, loadTone, memoryFirst, slotsMeter } from "./hosts-rows.js";

const ENGINES = { slurm: "Slurm", htcondor: "HTCondor" };
const sumOf = (items, key) => sum(items.map((item) => item[key]));

export function totals(hosts, resources) {
  const shared = resources.map((resource) => resourceStat(`${resource.name} in use`, resource));
  if (!hosts.length) return shared.length > 0 && h("div.stats", shared);
  const byState = Object.groupBy(hosts, (host) => host.state);
  const states = Object.entries(STATE_TONES).map(([state, tone]) => ({ state, tone, hosts: byState[state]?.length ?? 0 }));
  const trouble = states.slice(1).filter((each) => each.hosts).map((each) => `${number(each.hosts)} ${each.state === "maintenance" ? "in " : ""}${each.state}`).join(", ");
  const slots = Object.fromEntries(["slots", "used_slots", "free_slots"].map((key) => [key, sumOf(hosts, key)]));
  const measured = hosts.filter((host) => host.load != null);
  const [load, processors] = [sumOf(measured, "load"), sumOf(measured, "processors")];
  return h(
    "div.stats",
    stat("Hosts open", `${number(states[0].hosts)} of ${number(hosts.length)}`, trouble || "All take jobs", meter(states.map((each) => [each.tone, each.hosts]), hosts.length, trouble || "All open")),
    stat("Slots in use", `${number(slots.used_slots)} of ${number(slots.slots)}`, `${number(slots.free_slots)} free`, slotsMeter(slots)),
    measured.length > 0 && stat("Load", number(Number(load.toFixed(1))), `on ${count(processors, "processor")}`, meter([[loadTone(load, processors), load]], processors, "Load")),
    memoryFirst(ownResources(hosts)).map((resource) => resourceStat(resource.name === MEMORY ? "Memory asked for" : `${resource.name} in use`, resource)),
    shared,
  );
}

/** What is left on a host that takes no jobs is neither taken nor free. */
function ownResources(hosts) {
  const all = hosts.flatMap((host) => host.resources.map((each) => ({ ...each, usable: host.state === "open" && !host.exclusive ? each.free : 0 })));
  return [...Map.groupBy(all, (resource) => resource.name).values()].map((same) => ({
    ...same[0],
    ...Object.fromEntries(["total", "free", "usable"].map((key) => [key, sumOf(same, key)])),
  }));
}

function resourceStat(label, resource) {
  const { total, free, usable = free } = resource;
  const note = `${amountOf(resource, usable)} of ${amountOf(resource, total)} free`;
  return stat(label, amountOf(resource, total - free), note, meter([["running", total - free], ["unavailable", free - usable]], total, note));
}

/** A picture for the pointer. The table has the same for the keyboard. */
export function hostMap(hosts, reveal) {
  const square = (host) =>
    h("span", {
      "data-name": host.name,
      "data-tone": host.state === "open" ? null : STATE_TONES[host.state],
      title: `${host.name}: ${host.why_closed ?? `${host.used_slots} of ${count(host.slots, "slot")} in use`}`,
      style: { "--taken": `${Math.round(100 * (1 - host.free_slots / (host.slots || 1)))}%` },
    });
  const onclick = ({ target }) => target.dataset.name && reveal(target.dataset.name);
  const legend = h(
    "div.legend",
    h("span", { style: { "--tone": "var(--line)" } }, "idle"),
    h("span", { "data-tone": "running" }, "full"),
    Object.entries(STATE_TONES).slice(1).map(([state, tone]) => h("span.out", { "data-tone": tone }, state)),
  );
  return card(["At a glance", legend], h("div.padded.host-map", { role: "img", "aria-label": "A square for each host, as in the table", onclick }, hosts.map(square)));
}

export function routes(all) {
  const health = (route) => (route.why_closed ? (route.checked ? badge("danger", "closed") : badge("warning", "starting")) : badge("good", "open"));
  const row = (route) =>
    h(
      "tr",
      { "data-key": route.name },
      h("th", { scope: "row" }, route.name, route.default && h("span.muted", " default")),
      h("td.wide-only", `${ENGINES[route.engine] ?? route.engine} ${route.version ?? ""}`),
      h("td.health", health(route), route.why_closed && h("span.muted", route.why_closed)),
      h("td.number", number(route.waiting)),
      h("td.number", number(route.running)),
    );
  const titles = [["Route"], ["Engine", "wide-only"], ["Health"], ["Waiting", "number"], ["Running", "number"]];
  const head = h("tr", titles.map(([title, classes]) => h("th", { scope: "col", class: classes }, title)));
  return card("Routes", h("div.scrolls", h("table.routes", h("thead", head), h("tbody", all.map(row)))));
}
