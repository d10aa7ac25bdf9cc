// The timeline: what the user has chosen to see, and the page around the chart.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { count, moment, number, sum } from "../format.js";
import { live } from "../live.js";
import { remember } from "../router.js";
import { empty, icon, searchField } from "../widgets.js";
import { drawChart, legend } from "./timeline/chart.js";
import { steer } from "./timeline/controls.js";
import { layOut } from "./timeline/lanes.js";
import { setAsideCard, waitingCard } from "./timeline/panel.js";

const REFRESH_MS = 3000;
// Dragging and typing ask the master only once they pause.
const PAUSE_MS = 120;
const [LEAST_SPAN, MOST_SPAN] = [10, 400 * 86400];
const KEYS = "Arrow keys move between bars, and Enter opens one. + and − zoom, Shift with ← or → moves in time, and 0 fits the plan.";

/** Of those with a reservation, if any has one. */
const widest = (waiting) => waiting.toSorted((one, other) => other.reserved - one.reserved || other.slots - one.slots)[0];

export function mount(root, params) {
  const whole = (text) => (/^\d{1,12}$/.test(text) ? Number(text) : null);
  const [since, until] = [whole(params.since), whole(params.until)];
  // Without a range, the master chooses one.
  let range = since !== null && until > since ? { since, until } : null;
  let hosts = { hosts: params.hosts?.slice(0, 200) ?? "", first: whole(params.first), count: whole(params.count) };
  let chosen = whole(params.job);
  let data, why, askedAt, pause, frame;
  let typed = hosts.hosts;
  // The ranges of hosts that were opened on the way to this one.
  const outer = [];

  const chart = h("div.tl-chart", { "data-key": "chart", role: "application", "aria-label": "Timeline of the hosts", "aria-describedby": "tl-keys" });
  // These last, as the chart would lose the focus and the pointer by moving to a new parent.
  const [hostsCard, panel] = [h("section.card", { "aria-label": "Hosts over time" }), h("div.stack")];
  const page = h("div.tl-page", { "data-key": "page" }, hostsCard, panel);
  const shown = () => range ?? { since: data.since, until: data.until };
  const focus = () => data.waiting.find(({ job }) => job === chosen) ?? widest(data.waiting);

  const actions = {
    show(since, until) {
      const span = Math.min(Math.max(until - since, LEAST_SPAN), MOST_SPAN);
      const start = Math.min(Math.max((since + until - span) / 2, 0), data.now + MOST_SPAN);
      range = { since: start, until: start + span };
      changed();
    },
    /** The time `around` stays where it is. By default that is now, if it is in sight. */
    zoom(factor, around) {
      const { since, until } = shown();
      const limited = Math.min(Math.max(factor, LEAST_SPAN / (until - since)), MOST_SPAN / (until - since));
      around ??= since < data.now && data.now < until ? data.now : (since + until) / 2;
      actions.show(around - (around - since) * limited, around + (until - around) * limited);
    },
    pan(fraction) {
      const { since, until } = shown();
      actions.show(since + fraction * (until - since), until + fraction * (until - since));
    },
    fit() {
      range = null;
      changed();
    },
    open({ first, count }) {
      outer.push(hosts);
      hosts = { ...hosts, first, count };
      changed();
    },
    close() {
      hosts = outer.pop() ?? { hosts: hosts.hosts };
      changed();
    },
    search(text) {
      outer.length = 0;
      hosts = { hosts: text.trim() };
      changed();
    },
    choose(job) {
      chosen = chosen === job ? null : job;
      const { start } = focus();
      if (chosen && start > shown().until) actions.reveal(start);
      else changed();
    },
    reveal(time) {
      const ahead = Math.max(time - data.now, 60);
      actions.show(data.now - ahead / 3, data.now + 1.5 * ahead);
    },
  };

  function changed() {
    remember({ ...hosts, since: range && Math.floor(range.since), until: range && Math.ceil(range.until), job: chosen });
    clearTimeout(pause);
    pause = setTimeout(feed.now, PAUSE_MS);
    redraw();
  }

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => data && draw());
  }

  async function refresh(signal) {
    const elapsed = (Date.now() - askedAt) / 1000;
    askedAt = Date.now();
    // A range with the present in it moves on with the clock.
    if (range?.since < data?.now && data.now < range.until) range = { since: range.since + elapsed, until: range.until + elapsed };
    const answer = await get("/v1/timeline", { ...hosts, ...range }, { signal });
    const names = new Map(answer.jobs.map((job) => [job.id, job]));
    data = { ...answer, names, rows: answer.rows.map((row) => layOut(row, answer)) };
    draw();
    // The chart does not wait for the reasons, which can take longer than all the rest.
    const told = JSON.stringify(why);
    why = focus() && (await get(`/v1/jobs/${focus().job}/why`, {}, { signal }));
    if (JSON.stringify(why) !== told) draw();
  }

  function toolbar() {
    const button = (label, content, onclick) => h("button.button", { "aria-label": label, title: label, onclick }, content);
    return h(
      "div.toolbar",
      h("h1", "Timeline"),
      h("span.spacer"),
      searchField("Filter hosts", typed, (text) => actions.search((typed = text))),
      h(
        "div.tl-buttons",
        { role: "group", "aria-label": "Time" },
        button("Earlier", icon("left"), () => actions.pan(-1 / 4)),
        button("Later", icon("right"), () => actions.pan(1 / 4)),
        button("Zoom out", icon("minus"), () => actions.zoom(2)),
        button("Zoom in", icon("plus"), () => actions.zoom(1 / 2)),
        h("button.button", { "aria-disabled": !range, onclick: actions.fit }, "Fit the plan"),
      ),
    );
  }

  function heading() {
    const machines = data.rows.filter((row) => !row.route);
    const total = sum(machines.map((row) => row.count));
    const routes = data.rows.length - machines.length;
    const title = [total && count(total, "host"), routes && count(routes, "route")].filter(Boolean).join(", ") || "No hosts";
    const isPart = hosts.first != null || hosts.count != null;
    return h(
      "header",
      isPart && h("button.button", { onclick: actions.close }, icon("left"), outer.length > 1 ? "Back" : `All ${number(data.hosts)}`),
      h("h2", title, machines[0]?.count > 1 && h("span.muted", ` · ${number(machines[0].count)} to a row, which opens by its name`)),
      h("span.muted", `${moment(1000 * shown().since)} to ${moment(1000 * shown().until)}`),
    );
  }

  function nothing() {
    if (hosts.hosts || data.hosts) return empty("No host matches", "The filter looks for its text anywhere in a host's name.");
    return empty("No host takes jobs", [h("code", "gridherd status"), " tells which hosts are known, and ", h("code", "qstat -f"), " which have a queue."]);
  }

  function draw() {
    const footer = h("footer", legend(data), h("p.tl-keys", { id: "tl-keys" }, KEYS));
    render(root, toolbar(), page);
    render(hostsCard, heading(), data.rows.length ? [chart, footer] : nothing());
    render(panel, waitingCard(data, focus(), chosen, why, actions), setAsideCard(data, actions));
    const expected = why?.id === focus()?.job && why?.expected_start ? Date.parse(why.expected_start) / 1000 : null;
    if (data.rows.length) controls.follow(() => drawChart(chart, data, shown(), { waiter: focus(), expected, alone: focus()?.job === chosen }));
  }

  root.classList.add("wide");
  const controls = steer(chart, actions, shown);
  const feed = live(refresh, { every: REFRESH_MS });
  addEventListener("resize", redraw);
  return () => {
    feed.stop();
    controls.stop();
    clearTimeout(pause);
    cancelAnimationFrame(frame);
    removeEventListener("resize", redraw);
  };
}
