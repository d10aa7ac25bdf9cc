// Draws the rows. The master bounds the number of bars, so each can be an element: a link that takes the focus and the theme.

import { h, render, svg } from "../../dom.js";
import { moment, percent, share, sum } from "../../format.js";
import { href } from "../../router.js";
import { ticks } from "./axis.js";
import { fillGaps, isOver, isRunning, totals } from "./lanes.js";
import { barName, describeBar, describeRow, jobName, rowName, taskOf } from "./words.js";

const [LEAST_ROW_PX, MOST_ROW_PX] = [15, 132];
// What the page needs above and below the rows.
const AROUND_PX = 340;
const [LABEL_HEIGHT_PX, CHARACTER_PX] = [12, 7];
const FLAG_PX = 190;
const TOGETHER_S = 2;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** `focus` has the `waiter` whose wait is pointed out, when it is `expected`, and whether to show it `alone`. Returns the items by key. */
export function drawChart(chart, data, range, focus) {
  const longest = Math.max(...data.rows.map((row) => rowName(row).length + 2 * Boolean(row.closed)));
  const names = clamp(CHARACTER_PX * longest + 32, 92, chart.clientWidth / 3);
  const scene = {
    data,
    focus,
    width: chart.clientWidth - names,
    height: clamp(Math.floor((innerHeight - AROUND_PX) / data.rows.length), LEAST_ROW_PX, MOST_ROW_PX),
    at: (time) => (time - range.since) / (range.until - range.since),
    items: new Map(),
  };
  chart.style.setProperty("--names", `${names}px`);
  chart.style.setProperty("--row", `${scene.height}px`);
  chart.classList.toggle("dense", scene.height < 30);
  const marks = ticks(range, scene.width).map(([time, text]) => [scene.at(time), text]);
  const isInside = ([at]) => at * scene.width > 24 && (1 - at) * scene.width > 24;
  render(
    chart,
    h("div.tl-axis", { "aria-hidden": true }, marks.filter(isInside).map(([at, text]) => h("span", { style: { left: share(at) } }, text))),
    h("div.tl-under", marks.map(([at]) => h("i", { style: { left: share(at) } }))),
    overview(scene),
    data.rows.map((row, number) => drawRow(scene, row, number)),
    h("div.tl-over", lines(scene), unread(scene)),
    hint(data),
  );
  return scene.items;
}

function overview(scene) {
  const { data } = scene;
  const rows = data.rows.filter((row) => !row.route);
  if (rows.length < 2) return null;
  const slots = sum(rows.map((row) => row.slots)) || 1;
  const areas = fillGaps(totals(rows, data), [], data);
  const used = sum(rows.map((row) => row.used_slots));
  const name = h("div.tl-name", h("span", "In use now"), h("strong", percent(used / slots)));
  return h("div.tl-row.tl-total", { "data-key": "total" }, name, h("div.tl-track", drawAreas(scene, areas, slots)));
}

function drawAreas({ data, at }, { steps, paths }, lanes) {
  if (!steps) return null;
  const style = { left: share(at(data.since)), width: share(at(data.until) - at(data.since)) };
  const outlines = [...paths].map(([name, d]) => svg("path", { class: name, d }));
  return svg("svg.tl-areas", { viewBox: `0 0 ${steps} ${lanes}`, preserveAspectRatio: "none", "aria-hidden": true, style }, outlines);
}

function drawRow(scene, row, number) {
  const key = `row ${row.name}`;
  scene.items.set(key, { number, row, words: describeRow(row) });
  const name = h(
    row.count > 1 ? "button.tl-name" : "div.tl-name",
    { "data-item": key, tabindex: -1, role: row.count > 1 ? null : "img", "aria-label": describeRow(row).join(" ") },
    h("span.clip", rowName(row)),
    row.closed > 0 && h("i.tl-closed"),
  );
  const bars = row.bars.filter((bar) => scene.at(bar.to) >= 0 && scene.at(bar.from) <= 1);
  const closed = row.closed === row.count && h("div.tl-shut", { style: { left: share(clamp(scene.at(scene.data.now), 0, 1)) } });
  const track = h("div.tl-track", closed, drawAreas(scene, row.areas, row.lanes), bars.map((bar) => drawBar(scene, row, number, bar)));
  return h("div.tl-row", { "data-key": key }, name, track);
}

function drawBar(scene, row, number, bar) {
  const { data, at, focus } = scene;
  const [left, right] = [clamp(at(bar.from), 0, 1), clamp(at(bar.to), 0, 1)];
  const holder = bar.job ?? `reservation ${bar.reservation}`;
  // A bar keeps its key, and so the focus, when its job ends.
  const key = `${row.name} ${holder} ${isOver(bar) || isRunning(bar) ? `${bar.task} ${Math.round(bar.start)}` : "planned"}`;
  const own = scene.items.has(key) ? `${key} ${scene.items.size}` : key;
  // Formatting times is most of the work, and a drag draws the same bars many times.
  const words = (bar.words ??= describeBar(data, row, bar));
  scene.items.set(own, { number, row, bar, words, middle: (left + right) / 2 });

  const role = roleOf(bar, focus.waiter, data.now);
  const classes = [
    bar.kind,
    role,
    focus.alone && !role && "aside",
    bar.ahead_of && "backfilled",
    bar.exclusive && bar.job && "exclusive",
    bar.end === null && "endless",
    isRunning(bar) && bar.end !== null && bar.end < data.now && "overdue",
  ];
  const done = share(clamp((at(data.now) - left) / (right - left || 1), 0, 1));
  const tallest = bar.strips.reduce((best, strip) => (strip[1] > best[1] ? strip : best));
  return bar.strips.map((strip, index) => {
    const [pixelsHigh, pixelsWide] = [(scene.height * strip[1]) / row.lanes, scene.width * (right - left)];
    const isMain = strip === tallest;
    const labelled = isMain && pixelsHigh >= LABEL_HEIGHT_PX && !continues(scene, number, bar);
    return h(
      "a.tl-bar",
      {
        class: [...classes, pixelsHigh < 5 && "thin"].filter(Boolean).join(" "),
        href: bar.job && href(`/jobs/${bar.job}`, { task: taskOf(bar) }),
        draggable: "false",
        tabindex: -1,
        "data-key": isMain ? own : `${own} strip ${index}`,
        "data-item": own,
        "data-holder": holder,
        ...(isMain ? { "aria-label": `${words[0]}. ${words.slice(1).join(" ")}`, role: bar.job ? null : "img" } : { "aria-hidden": true }),
        style: { left: share(left), top: share(strip[0] / row.lanes), "--width": share(right - left), "--height": share(strip[1] / row.lanes), "--done": done },
      },
      labelled && label(data, bar, pixelsWide, pixelsHigh),
    );
  });
}

function roleOf(bar, waiter, now) {
  if (!waiter) return null;
  if (bar.job === waiter.job) return "waiter";
  if (bar.ahead_of === waiter.job) return "passing";
  const isInTheWay = bar.job ? waiter.behind.includes(bar.job) : bar.reservation === waiter.behind_reservation;
  // Of an array, only the tasks that end at its date.
  const endsLast = waiter.start === null ? bar.end === null : Math.abs(bar.to - Math.max(waiter.start, now)) <= TOGETHER_S;
  return isInTheWay && !isOver(bar) && endsLast ? "in-the-way" : null;
}

function label(data, bar, width, height) {
  const name = barName(data, bar);
  const room = width / CHARACTER_PX - 1;
  // Part of a name says something, and part of a number misleads.
  const text = room >= Math.min(name.length, String(bar.job).length + 5) ? name : bar.job && room >= String(bar.job).length && String(bar.job);
  const style = { "--above": `${clamp((height - 15) / 2, -1, 3)}px` };
  return text && h("span", { style }, text, note(bar) && room > name.length + note(bar).length && h("small", note(bar)));
}

function note(bar) {
  const notes = [
    bar.kind === "undated" ? "reserved, no date" : ["reserved", "suspended"].includes(bar.kind) && bar.kind,
    bar.ahead_of && "backfilled",
    bar.exclusive && bar.job && "exclusive",
    bar.end === null && bar.kind !== "undated" && "no limit",
  ];
  return notes.filter(Boolean).join(", ");
}

/** In thin rows, a block of one job is named once. */
function continues({ data, height }, number, bar) {
  const above = data.rows[number - 1];
  const isSame = (other) => other.job === bar.job && other.reservation === bar.reservation && other.kind === bar.kind && other.from < bar.to && bar.from < other.to;
  return height < 30 && above?.bars.some((other) => isSame(other) && other.strips.some(([, count]) => (height * count) / above.lanes >= LABEL_HEIGHT_PX));
}

function lines({ data, at, width, focus: { waiter, expected } }) {
  const line = (kind, time, text, side, room = FLAG_PX) =>
    at(time) >= 0 && at(time) <= 1 && h("div.tl-line", { class: `${kind} ${side}`, style: { left: share(at(time)), "--room": `${Math.min(room, FLAG_PX)}px` } }, h("span.clip", text));
  const date = waiter?.reserved ? waiter.start : expected;
  const [before, after] = [(at(date) - Math.max(at(data.now), 0)) * width, (1 - at(date)) * width];
  const place = after < Math.min(FLAG_PX, before) ? ["before", before] : ["after", after];
  return [line("now", data.now, "now", "before"), date > data.now && line("date", date, `${jobName(data, waiter.job)} ${waiter.reserved ? "starts" : "fits"}`, ...place)];
}

function unread({ data, at }) {
  if (data.complete_since <= data.since) return null;
  const text = `Too many runs: those that ended before ${moment(1000 * data.complete_since)} are left out.`;
  return h("div.tl-unread", { style: { width: share(clamp(at(data.complete_since), 0, 1)) } }, h("span", text));
}

function hint(data) {
  if (data.rows.some((row) => row.bars.length || row.areas.steps) || data.complete_since > data.since) return null;
  const isIdle = data.since < data.now && data.now < data.until && !data.waiting.length;
  const advice = isIdle ? ["Try ", h("code", "qsub -l h_rt=120 -b y sleep 60")] : "Move or zoom out to see other times.";
  return h("div.tl-hint", h("strong", "Nothing ran or is planned in this time"), h("span.muted", advice));
}

/** The main marks, and those others that are in the picture. */
export function legend({ rows }) {
  const has = (test) => rows.some((row) => row.bars.some(test));
  const kind = (name, text) => has((bar) => bar.kind === name) && [name, text];
  const entries = [
    ["ended", "Ran"],
    kind("failed", "Failed"),
    ["running", "Runs, until its limit"],
    (has((bar) => isRunning(bar) && bar.end === null) || rows.some((row) => row.rest.endless)) && ["running endless", "No limit"],
    kind("suspended", "Suspended"),
    ["running backfilled", "Backfilled"],
    ["reserved", "Reserved"],
    kind("undated", "Reserved, no date"),
    has((bar) => bar.kind === "reserved" || bar.kind === "undated") && ["running in-the-way", "Waited for"],
    has((bar) => bar.exclusive && bar.job) && ["running exclusive", "Exclusive"],
    kind("advance", "Advance reservation"),
    kind("maintenance", "Maintenance"),
  ];
  const closed = rows.some((row) => row.closed) && h("span", h("i.tl-closed"), "Closed");
  return h("div.tl-legend", entries.filter(Boolean).map(([classes, text]) => h("span", h("i.tl-bar", { class: classes }), text)), closed);
}
