// A chart over equal steps of time. The drawing stretches to any width, and its labels are HTML, so that they do not.

import { h, svg } from "../dom.js";
import { clock, day, share } from "../format.js";

const HEIGHT = 100;
const HOUR_MS = 3_600_000;
// For a span of up to so many hours, a label at every so many minutes.
const TICKS = [[1, 10], [24, 240], [168, 1440], [Infinity, 7200]];

/** A scale has `ticks`, and `at(value)`, which runs from 0 at the bottom to 1. */
export function linearScale(highest) {
  const rough = (highest || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((each) => each * power >= rough);
  const steps = Math.ceil((highest || 1) / step - 1e-3);
  return { ticks: Array.from({ length: steps + 1 }, (_, index) => index * step), at: (value) => value / (steps * step) };
}

/** Waits run from nothing to days, so each tick is some ten times the last. */
export function waitScale(highest) {
  const all = [0, 1, 10, 60, 600, 3600, 6 * 3600, 86400, 7 * 86400, 400 * 86400];
  const ticks = all.slice(0, Math.max(all.findIndex((tick) => tick >= Math.min(highest, all.at(-1))), 2) + 1);
  function at(value) {
    const above = ticks.findIndex((tick) => tick >= value);
    if (above < 0) return 1;
    const [low, high] = [ticks[above - 1], ticks[above]];
    return (above < 2 ? value : above - 1 + Math.log(value / low) / Math.log(high / low)) / (ticks.length - 1);
  }
  return { ticks, at };
}

/** An area between two lists of values, one for each step. */
export function band(scale, lows, highs, colour) {
  const y = (value) => (HEIGHT * (1 - scale.at(value))).toFixed(2);
  const bars = highs.map((high, step) => (high > lows[step] ? `M${step} ${y(lows[step])}V${y(high)}H${step + 1}V${y(lows[step])}z` : ""));
  return svg("path", { d: bars.join(""), style: { fill: colour } });
}

/** A short level line for each step that has a value. */
export function marks(scale, values, colour) {
  const lines = values.map((value, step) => (value == null ? "" : `M${step} ${(HEIGHT * (1 - scale.at(value))).toFixed(2)}h1`));
  return svg("path.marks", { d: lines.join(""), style: { stroke: colour } });
}

/** At round times of the viewer's zone. */
function timeTicks(since, span) {
  const [, minutes] = TICKS.find(([hours]) => span <= hours * HOUR_MS);
  const midnight = new Date(since);
  midnight.setHours(0, 0, 0, 0);
  const ticks = [];
  for (let index = 0; ; index++) {
    const time = new Date(midnight);
    time.setMinutes(index * minutes);
    const at = (time - since) / span;
    if (at > 0.96) return ticks;
    if (at > 0.04) ticks.push({ at, text: time.getHours() || time.getMinutes() ? clock(time) : day(time) });
  }
}

/**
 * `readout(step)` gives rows of `[colour, name, text]` for the step under the pointer, to which the arrow keys lead too.
 * The caller keeps that step, as `pointed`, and is told of another by `point(step)`, or `point(null)`.
 */
export function chart({ label, since, stepMs, steps, scale, say, shapes, readout, pointed, point }) {
  const within = (step) => Math.min(Math.max(step, 0), steps - 1);
  function onpointermove(event) {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const step = within(Math.floor((steps * (event.clientX - left)) / width));
    if (step !== pointed) point(step);
  }
  function onkeydown(event) {
    const from = pointed ?? steps;
    const step = { ArrowLeft: within(from - 1), ArrowRight: within(from + 1), Home: 0, End: steps - 1, Escape: null }[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(step);
  }
  function cursor() {
    const start = since + pointed * stepMs;
    const rows = readout(pointed).map(([colour, name, text]) => h("div", { style: { "--tone": colour ?? "transparent" } }, h("span.clip", name), h("strong", text)));
    const end = pointed === steps - 1 ? "now" : clock(start + stepMs);
    return [
      h("div.cursor", { style: { left: share(pointed / steps), width: share(1 / steps) } }),
      h("div.tooltip", { "data-side": pointed < steps / 2 ? "right" : "left", style: { "--at": share((pointed + 0.5) / steps) } }, h("p.muted", `${day(start)}, ${clock(start)} – ${end}`), rows),
    ];
  }
  const leave = () => pointed == null || point(null);
  // A finger leaves as soon as it is lifted.
  const onpointerleave = (event) => event.pointerType === "touch" || leave();
  return h(
    "div.chart",
    h(
      "div.plot",
      { tabindex: 0, role: "group", "aria-label": `${label}. The arrow keys read it step by step.`, onpointermove, onpointerdown: onpointermove, onpointerleave, onblur: leave, onkeydown },
      scale.ticks.map((tick) => h("div.level", { "aria-hidden": true, style: { bottom: share(scale.at(tick)) } }, h("span", say(tick)))),
      svg("svg", { viewBox: `0 0 ${steps} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true }, shapes),
      timeTicks(since, steps * stepMs).map(({ at, text }) => h("span.time", { "aria-hidden": true, style: { left: share(at) } }, text)),
      h("div", { "data-key": "readout", "aria-live": "polite" }, pointed != null && cursor()),
    ),
  );
}
