// Who has used the cluster over time, and how long tasks have waited.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { count, duration, number, percent, sum } from "../format.js";
import { live } from "../live.js";
import { href, remember } from "../router.js";
import { card, empty, meter, segmented, stat } from "../widgets.js";
import { band, chart, linearScale, marks, waitScale } from "./usage-chart.js";

// As many as theme.css has colours for.
const COLOURED = 8;
const LISTED = 100;
const CHOICES = {
  span: [["hour", "Hour"], ["day", "Day"], ["week", "Week"], ["month", "Month"]],
  by: [["user", "By user"], ["group", "By group"]],
  show: [["slots", "Slots"], ["shares", "Shares"]],
};
const DEFAULTS = { span: "day", by: "user", show: "slots" };
const [MEDIAN, TAIL] = ["var(--text)", "color-mix(in srgb, var(--accent) 30%, transparent)"];

const rounded = (value) => number(Number(value < 100 ? value.toPrecision(value < 10 ? 2 : 3) : Math.round(value)));
const sayWait = (seconds) => (seconds == null ? "–" : duration(seconds));
const sayShare = (fraction) => (fraction > 0 && fraction < 0.005 ? "<1%" : percent(fraction));
const saySlotTime = (seconds) => (seconds < 3600 ? duration(seconds) : `${rounded(seconds / 3600)} h`);

export function mount(root, params) {
  const valid = ([name, choices]) => [name, choices.some(([value]) => value === params[name]) ? params[name] : DEFAULTS[name]];
  const wanted = Object.fromEntries(Object.entries(CHOICES).map(valid));
  // The series, with the span and the kind of consumer that it was asked for.
  let shown;
  let pointer = {};
  let colours = new Map();

  function choice(name, label) {
    return segmented(label, CHOICES[name], wanted[name], (value) => {
      wanted[name] = value;
      remember(wanted);
      draw();
      if (name !== "show") updates.now();
    });
  }

  /** Whoever stays keeps a colour, though the order changes. */
  function paint(consumers) {
    const names = consumers.slice(0, COLOURED).map(({ name }) => name).filter((name) => name != null);
    colours = new Map([...colours].filter(([name]) => names.includes(name)));
    const spare = Array.from({ length: COLOURED }, (_, index) => `var(--series-${index + 1})`).filter((colour) => ![...colours.values()].includes(colour));
    for (const name of names) if (!colours.has(name)) colours.set(name, spare.shift());
  }

  const colourOf = ({ name }) => colours.get(name) ?? "var(--line-strong)";
  const nameOf = ({ name }) => (name == null ? `Other ${shown.by}s` : name || "No group");

  function overTime(label, drawing) {
    function point(step) {
      pointer = { [label]: step };
      draw();
    }
    return chart({ label, since: Date.parse(shown.since), stepMs: 1000 * shown.step_s, steps: shown.waits.length, pointed: pointer[label], point, ...drawing });
  }

  function slotsCard() {
    const summed = (some) => shown.waits.map((_, step) => sum(some.map(({ slots }) => slots[step])));
    const [consumers, others] = [shown.consumers.slice(0, COLOURED), shown.consumers.slice(COLOURED)];
    if (others.length) consumers.push({ name: null, slots: summed(others) });
    const totals = summed(consumers);
    const asShares = wanted.show === "shares";
    const scale = linearScale(asShares ? 1 : Math.max(...totals));
    let top = totals.map(() => 0);
    const shapes = consumers.map((consumer) => {
      const bottom = top;
      top = bottom.map((low, step) => low + consumer.slots[step] / (asShares ? totals[step] || 1 : 1));
      return band(scale, bottom, top, colourOf(consumer));
    });
    const readout = (step) => [
      ...consumers.filter(({ slots }) => slots[step]).map((each) => [colourOf(each), nameOf(each), `${rounded(each.slots[step])} (${sayShare(each.slots[step] / totals[step])})`]).reverse(),
      [null, "Mean slots in use", rounded(totals[step])],
    ];
    const title = asShares ? "Shares of the slots in use" : "Slots in use";
    return card(
      ["Use over time", choice("show", "Scale")],
      overTime(title, { scale, say: asShares ? percent : number, shapes, readout }),
      h("footer", h("div.legend", consumers.map((each) => h("span", { style: { "--tone": colourOf(each) } }, nameOf(each))))),
    );
  }

  function waitsCard() {
    const { waits } = shown;
    const tails = waits.map((step) => step.p95_s ?? 0);
    const scale = waitScale(Math.max(...tails));
    const shapes = [band(scale, tails.map(() => 0), tails, TAIL), marks(scale, waits.map((step) => step.median_s), MEDIAN)];
    const readout = (step) => [
      [TAIL, "95% within", sayWait(waits[step].p95_s)],
      [MEDIAN, "Median", sayWait(waits[step].median_s)],
      [null, "Tasks started", number(waits[step].starts)],
    ];
    const legend = h("div.legend", h("span", { style: { "--tone": MEDIAN } }, "Median"), h("span", { style: { "--tone": TAIL } }, "95% within"));
    return card(["Waits", legend], overTime("Waits from submission to the first start", { scale, say: duration, shapes, readout }));
  }

  function tableCard(total) {
    const titles = [["Share"], ["Slot time", "number"], ["Slots now", "number wide-only"], ["Tasks started", "number wide-only"], ["Mean wait", "number"], ["Longest", "number wide-only"]];
    const head = [[shown.by === "user" ? "User" : "Group"], ...titles].map(([title, classes]) => h("th", { scope: "col", class: classes }, title));
    const row = (each) => {
      const share = sayShare(each.slot_s / (total || 1));
      return h(
        "tr",
        { style: { "--tone": colourOf(each) } },
        h("th", { scope: "row", title: nameOf(each) }, h("div.clip", nameOf(each))),
        h("td", h("div.gauge", meter([[null, each.slot_s]], total, share), h("span", share))),
        h("td.number", saySlotTime(each.slot_s)),
        h("td.number.wide-only", number(each.used_slots)),
        h("td.number.wide-only", number(each.starts)),
        h("td.number", sayWait(each.mean_wait_s)),
        h("td.number.wide-only", sayWait(each.longest_wait_s)),
      );
    };
    return card(`Shares by ${shown.by}`, h("div.scrolls", h("table.consumers", h("thead", h("tr", head)), h("tbody", shown.consumers.map(row)))));
  }

  function content() {
    const { consumers, all_waits: waits, span } = shown;
    if (!consumers.length) {
      const advice = ["Use and waits show here as soon as a job starts. Try ", h("code", "qsub -b y sleep 60"), span === "month" ? "." : ", or a longer span."];
      return h("div.card", empty(`Nothing ran in the last ${span}`, advice, h("a.button", { href: href("/jobs") }, "See the jobs")));
    }
    const total = sum(consumers.map((each) => each.slot_s));
    const stats = h(
      "div.stats",
      stat("Slot time", saySlotTime(total), `in the last ${span}`),
      stat("Slots in use", number(sum(consumers.map((each) => each.used_slots))), "now"),
      stat("Median wait", sayWait(waits.median_s), `of ${count(waits.starts, "task")} that started`),
      stat("95% started within", sayWait(waits.p95_s), "of their submission"),
    );
    return [stats, slotsCard(), h("div.columns.usage", tableCard(total), waitsCard())];
  }

  function draw() {
    const toolbar = h("div.toolbar", h("h1.spacer", "Usage"), choice("by", "Sum"), choice("span", "Span"));
    render(root, toolbar, shown ? content() : h("p.muted", "Reading the history…"));
  }

  draw();
  const updates = live(async (signal) => {
    const { span, by } = wanted;
    const series = await get("/v1/usage/series", { span, by, limit: LISTED }, { signal });
    if (series.step_s !== shown?.step_s) pointer = {};
    shown = { ...series, span, by };
    paint(shown.consumers);
    draw();
  });
  return updates.stop;
}
