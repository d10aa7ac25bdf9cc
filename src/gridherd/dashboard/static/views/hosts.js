// The hosts: totals, a map of a large cluster, the routes, and a table to search and sort.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { number } from "../format.js";
import { live } from "../live.js";
import { remember } from "../router.js";
import { card, empty, pager, searchField, segmented, sortHeading } from "../widgets.js";
import { COLUMNS, hostRows, isWorker } from "./hosts-rows.js";
import { hostMap, routes, totals } from "./hosts-summary.js";

const PAGE = 50;
// Fewer are taken in at a glance from the table.
const LEAST_FOR_MAP = 25;
// Load comes with heartbeats, which make no event.
const REFRESH_MS = 5000;
const FILTERS = {
  all: ["All", () => true],
  free: ["With room", (host) => host.free_slots > 0],
  out: ["Not open", (host) => isWorker(host) && host.state !== "open"],
};

export function mount(root, params) {
  let report;
  let wanted = {
    search: params.search ?? "",
    show: Object.hasOwn(FILTERS, params.show) ? params.show : "all",
    sort: COLUMNS.find((column) => column.name === params.sort)?.name ?? "name",
    descending: params.order === "descending",
    page: 1,
  };
  const opened = new Set();

  function want(changes) {
    wanted = { ...wanted, page: 1, ...changes };
    const { search, show, sort, descending } = wanted;
    remember({ search, show: show === "all" ? null : show, sort: sort === "name" ? null : sort, order: descending ? "descending" : null });
    draw();
  }

  function toggle(name) {
    if (!opened.delete(name)) opened.add(name);
    draw();
  }

  function reveal(name) {
    opened.add(name);
    want({ search: "", show: "all" });
    want({ page: Math.floor(chosen().findIndex((host) => host.name === name) / PAGE) + 1 });
    const button = root.querySelector(`tr[data-key="${CSS.escape(name)}"] button`);
    button.focus({ preventScroll: true });
    button.scrollIntoView({ block: "center" });
  }

  /** The master lists them by name, and the sort is stable. */
  function chosen() {
    const words = wanted.search.toLowerCase().split(/\s+/);
    const found = report.hosts.filter((host) => {
      const text = [host.name, host.arch, ...[...host.queues, ...host.resources].map((each) => each.name)].join(" ").toLowerCase();
      return FILTERS[wanted.show][1](host) && words.every((word) => text.includes(word));
    });
    const { key } = COLUMNS.find((column) => column.name === wanted.sort);
    if (!key) return wanted.descending ? found.reverse() : found;
    return found.sort((one, other) => (key(one) - key(other)) * (wanted.descending ? -1 : 1));
  }

  function heading({ name, title, key, classes }) {
    if (!name) return h("th", { scope: "col", class: classes }, title);
    const own = name === wanted.sort;
    const sort = () => want({ sort: name, descending: own ? !wanted.descending : Boolean(key) });
    return sortHeading(title, own ? (wanted.descending ? "descending" : "ascending") : null, sort, classes);
  }

  function table() {
    const hosts = chosen();
    const page = Math.min(wanted.page, Math.ceil(hosts.length / PAGE));
    const choices = Object.entries(FILTERS).map(([name, [text, passes]]) => [name, `${text} ${number(report.hosts.filter(passes).length)}`]);
    const controls = [
      searchField("Search hosts, queues, resources", wanted.search, (search) => want({ search })),
      segmented("Show", choices, wanted.show, (show) => want({ show })),
    ];
    if (!hosts.length) {
      const reset = h("button.button", { onclick: () => want({ search: "", show: "all" }) }, "Show all hosts");
      return card(["Machines", ...controls], empty("No host matches", "Try other words, or another filter.", reset));
    }
    const rows = hosts.slice((page - 1) * PAGE, page * PAGE).map((host) => hostRows(host, opened.has(host.name), toggle));
    return card(
      ["Machines", ...controls],
      h("div.scrolls", h("table.hosts", h("thead", h("tr", COLUMNS.map(heading))), h("tbody", rows))),
      hosts.length > PAGE && pager({ page, size: PAGE, total: hosts.length, noun: "host" }, (page) => want({ page })),
    );
  }

  function draw() {
    const { hosts } = report;
    const workers = hosts.filter(isWorker);
    const advice = [h("code", "gridherd up"), " makes a machine a host of a personal cluster, and ", h("code", "gridherd invite"), " adds one to a system cluster."];
    render(
      root,
      h("h1", "Hosts"),
      totals(workers, report.resources),
      workers.length >= LEAST_FOR_MAP && hostMap(workers, reveal),
      report.routes.length > 0 && routes(report.routes),
      hosts.length ? table() : h("div.card", empty("No hosts yet", advice)),
    );
  }

  render(root, h("h1", "Hosts"));
  const refresh = async (signal) => {
    report = await get("/v1/hosts", {}, { signal });
    draw();
  };
  return live(refresh, { every: REFRESH_MS }).stop;
}
