// The list of jobs. The master searches, sorts and counts, so the page holds only the rows that it shows.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { count, duration, number, secondsBetween, sum } from "../format.js";
import { live } from "../live.js";
import { href, remember } from "../router.js";
import { badge, confirmed, empty, pager, searchField, segmented, sortHeading, toast } from "../widgets.js";
import { ACTIONS, actionButtons, ago, control, taskBar, tasksEnded, wordsFor } from "./job-parts.js";

const PAGE = 50;
const TYPING_MS = 150;
const AGEING_MS = 2000;
const UNFINISHED = ["running", "suspended", "waiting", "held", "error"];
const STATES = [...UNFINISHED, "succeeded", "failed", "deleted", "cancelled"];
// The others get a tab only while they have jobs.
const USUAL_STATES = ["running", "waiting", "held", "succeeded", "failed"];
const SORTS = ["id", "name", "owner", "state"];

const firstOrder = (sort) => (sort === "id" ? "descending" : "ascending");

export function mount(root, params) {
  const query = queryFrom(params);
  const selected = new Set();
  // What is on the screen, and the filter that found it. An action goes by these, not by what is being typed.
  let found, shownFilter, typing;

  const updates = live(
    async (signal) => {
      const { text, owner, state, sort, order, page } = query;
      const filter = { text, owner, states: state };
      const answer = await get("/v1/search", { ...filter, sort, order, offset: (page - 1) * PAGE, limit: PAGE }, { signal });
      if (page > 1 && !answer.jobs.length) return change({ page: Math.max(Math.min(Math.ceil(answer.total / PAGE), page - 1), 1) });
      [found, shownFilter] = [answer, filter];
      for (const job of found.jobs) if (job.ended_at) selected.delete(job.id);
      draw();
    },
    { every: 30_000 },
  );
  // Ages change with no need of the master.
  const ageing = setInterval(draw, AGEING_MS);

  function change(changes, delay = 0) {
    Object.assign(query, { page: 1 }, changes);
    selected.clear();
    clearTimeout(typing);
    typing = setTimeout(() => {
      const { sort, order, page } = query;
      remember({ ...query, sort: sort === "id" ? null : sort, order: order === firstOrder(sort) ? null : order, page: page > 1 ? page : null });
      updates.now();
    }, delay);
    draw();
  }

  function select(jobs, wanted) {
    for (const { id } of jobs) wanted ? selected.add(id) : selected.delete(id);
    draw();
  }

  async function act(action) {
    const { verb, effect, tone } = ACTIONS[action];
    const isPicked = selected.size > 0;
    try {
      // Fixed before the question is asked, so that a job submitted meanwhile is left alone.
      const ids = isPicked ? [...selected] : (await get("/v1/search/ids", shownFilter)).ids;
      if (!ids.length) return toast("warning", "None of these is an unfinished job that you may control.");
      const scope = isPicked ? "" : `That is ${describe(shownFilter)} that you may control, on any page. `;
      if ((!isPicked || action === "remove") && !(await confirmed(`${verb} ${count(ids.length, "job")}?`, scope + effect, verb, tone))) return;
      await control(action, ids);
    } catch (error) {
      toast("danger", wordsFor(error));
    }
    selected.clear();
    updates.now();
  }

  function draw() {
    const owners = [...new Set(["", found?.caller ?? "", query.owner])];
    const ownerName = (owner) => (!owner ? "Everyone" : owner === found?.caller ? "Mine" : owner);
    const toolbar = h(
      "div.toolbar.jobs-toolbar",
      h("h1", "Jobs"),
      searchField("Search by name, owner or number", query.text, (text) => change({ text }, TYPING_MS)),
      found && segmented("Whose jobs", owners.map((owner) => [owner, ownerName(owner)]), query.owner, (owner) => change({ owner })),
      found && actions(),
    );
    const list = found && [stateTabs(found.counts, query.state, change), found.jobs.length ? [table(), footer()] : nothing()];
    render(root, toolbar, h("section.card", { "aria-label": "Jobs", "aria-busy": !found }, list ?? h("p.empty.muted", "Loading…")));
  }

  function actions() {
    const matches = sum(UNFINISHED.filter((state) => [state, ""].includes(shownFilter.states)).map((state) => found.counts[state]));
    const target = selected.size ? h("strong", `${number(selected.size)} selected`) : matches > 0 && h("span.muted", `All ${number(matches)} unfinished`);
    return h("div.actions", { role: "group", "aria-label": "Act on jobs" }, target, actionButtons(act, () => Boolean(target)));
  }

  function table() {
    const open = found.jobs.filter((job) => !job.ended_at);
    const picked = open.filter((job) => selected.has(job.id)).length;
    const all = checkbox("Select this page's unfinished jobs", (on) => select(open, on), {
      checked: picked > 0 && picked === open.length,
      indeterminate: picked > 0 && picked < open.length,
      disabled: !open.length,
    });
    const heading = (text, sort, classes) => {
      const isCurrent = query.sort === sort;
      const order = !isCurrent ? firstOrder(sort) : query.order === "ascending" ? "descending" : "ascending";
      return sortHeading(text, isCurrent ? query.order : null, () => change({ sort, order }), classes);
    };
    const headings = [
      h("th.pick", all),
      heading("Job", "id", "id"),
      heading("Name", "name", "name"),
      heading("Owner", "owner", "owner wide-only"),
      heading("State", "state", "state"),
      h("th.progress.wide-only", { scope: "col" }, "Progress"),
      h("th.slots.number.widest-only", { scope: "col" }, "Slots"),
      h("th.where.widest-only", { scope: "col" }, "Hosts"),
      h("th.when.number.widest-only", { scope: "col" }, "Submitted"),
    ];
    return h("table.jobs", h("thead", h("tr", headings)), h("tbody", found.jobs.map(row)));
  }

  function row(job) {
    const isSelected = selected.has(job.id);
    const hosts = job.hosts.join(", ") + (job.host_count > job.hosts.length ? ` and ${number(job.host_count - job.hosts.length)} more` : "");
    return h(
      "tr",
      { "data-key": job.id, class: isSelected && "selected" },
      h("td", !job.ended_at && checkbox(`Select job ${job.id}`, (on) => select([job], on), { checked: isSelected })),
      h("td.muted", job.id),
      h("td.clip", h("a", { href: href(`/jobs/${job.id}`), title: job.name }, job.name), job.array && h("div.narrow-only", taskBar(job))),
      h("td.clip.wide-only", h("button.plain", { title: `Only ${job.owner}'s jobs`, tabindex: -1, onclick: () => change({ owner: job.owner }) }, job.owner)),
      h("td", badge(job.state)),
      h("td.clip.muted.wide-only", { title: job.outcome }, progress(job)),
      h("td.number.widest-only", job.slots > 0 && number(job.slots)),
      h("td.clip.muted.widest-only", { title: hosts }, job.hosts[0], job.host_count > 1 && ` +${number(job.host_count - 1)}`),
      h("td.number.muted.widest-only", ago(job.submitted_at)),
    );
  }

  function footer() {
    const note = found.has_older && ". Older finished jobs are not listed.";
    return pager({ page: query.page, size: PAGE, total: found.total, noun: "job", note }, (page) => change({ page }));
  }

  function nothing() {
    if (Object.values(shownFilter).some(Boolean)) {
      const clear = h("button.button", { onclick: () => change({ text: "", owner: "", state: "" }) }, "Show all jobs");
      return empty("No job matches", found.has_older ? "Only the latest finished jobs are searched. qacct and condor_history know the others." : "Try fewer words, or another state.", clear);
    }
    return empty("No jobs yet", ["They appear here as they are submitted. Try ", h("code", "qsub -b y sleep 60"), "."]);
  }

  draw();
  return () => {
    clearTimeout(typing);
    clearInterval(ageing);
    updates.stop();
  };
}

/** An address may have been typed, or cut short. */
function queryFrom({ text = "", owner = "", state, sort, order, page }) {
  if (!SORTS.includes(sort)) sort = "id";
  return {
    text: text.slice(0, 200),
    owner,
    state: STATES.includes(state) ? state : "",
    sort,
    order: ["ascending", "descending"].includes(order) ? order : firstOrder(sort),
    page: /^[1-9]\d{0,5}$/.test(page) ? Number(page) : 1,
  };
}

function describe({ text, owner, states }) {
  return `every ${states === "error" ? "error-state" : states || "unfinished"} job${owner && ` of ${owner}`}${text.trim() && ` matching “${text.trim()}”`}`;
}

function stateTabs(counts, chosen, change) {
  const tab = (state, amount) =>
    h(
      "button",
      { "data-key": state, "data-tone": state || null, "aria-pressed": state === chosen, onclick: () => change({ state }) },
      state ? state[0].toUpperCase() + state.slice(1) : "All",
      " ",
      h("span", number(amount)),
    );
  const states = STATES.filter((state) => counts[state] || state === chosen || USUAL_STATES.includes(state));
  return h("div.state-tabs", { role: "group", "aria-label": "State" }, tab("", sum(Object.values(counts))), states.map((state) => tab(state, counts[state])));
}

function checkbox(label, toggle, attributes) {
  return h("input", { type: "checkbox", "aria-label": label, onchange: (event) => toggle(event.target.checked), ...attributes });
}

function progress(job) {
  if (job.array) return h("div.task-bar", taskBar(job), h("span", tasksEnded(job)));
  if (job.running_since) return `started ${duration(Math.max(secondsBetween(job.running_since, Date.now()), 1))} ago`;
  return job.outcome;
}
