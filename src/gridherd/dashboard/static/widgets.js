// The parts that views are built from. A `tone` is a job's state, or good, warning, danger, accent or muted.

import { h, svg } from "./dom.js";
import { count, number } from "./format.js";

const TOAST_MS = 6000;
const ICONS = {
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.4 10.4l3.3 3.3",
  light: "M8 5.2a2.8 2.8 0 1 0 0 5.6a2.8 2.8 0 0 0 0-5.6M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1",
  system: "M2 3h12v8H2zM5.5 14h5M8 11v3",
  close: "M4 4l8 8M12 4l-8 8",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8L6 12.5",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  hold: "M5.5 3.5v9M10.5 3.5v9",
  release: "M5 3.2v9.6L12.5 8z",
  remove: "M2.8 4.5h10.4M6.2 4.5v-2h3.6v2M4.2 4.5l.6 9h6.4l.6-9",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function badge(tone, text = tone) {
  return h("span.badge", { "data-tone": tone }, text);
}

/** A bar of `total`, filled by parts that are each `[tone, amount]`. The label says the same in words. */
export function meter(parts, total, label) {
  const filled = parts.filter(([, amount]) => amount > 0);
  const width = (amount) => `${(100 * amount) / Math.max(total, amount)}%`;
  return h(
    "div.meter",
    { role: "img", "aria-label": label, title: label },
    filled.map(([tone, amount]) => h("span", { "data-tone": tone, style: { width: width(amount) } })),
  );
}

/** The heading is a title, or a list of a title and controls. Wrap text in `div.padded`, and a table in `div.scrolls`. */
export function card(heading, ...content) {
  const [title, ...controls] = [heading].flat();
  return h("section.card", { "data-key": title, "aria-label": title }, h("header", h("h2", title), controls), content);
}

/** One figure, for a `div.stats`. */
export function stat(label, value, note, bar) {
  return h("div.card.stat", h("span", label), h("strong", value), bar, note && h("span", note));
}

/** A list of `[name, value]`, less those with no value. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h("dl.facts", known.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

/** Says that there is nothing to show, and what to do about it. */
export function empty(title, advice, action) {
  return h("div.empty", h("h2", title), h("p", advice), action);
}

export function notice(tone, ...content) {
  return h("div.notice", { "data-tone": tone }, content);
}

/** One choice of a few, which are each `[value, text]`. */
export function segmented(label, choices, chosen, choose) {
  const button = ([value, text]) => h("button", { "aria-pressed": value === chosen, onclick: () => choose(value) }, text);
  return h("div.segmented", { role: "group", "aria-label": label }, choices.map(button));
}

/** The field that the key `/` leads to. */
export function searchField(label, value, search) {
  const oninput = (event) => search(event.target.value);
  const field = h("input.field", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", maxlength: 200, value, oninput });
  return h("label.search", icon("search"), field);
}

/** A column's heading. The direction is "ascending", "descending", or null if the table is sorted by another. */
export function sortHeading(text, direction, sort, classes) {
  return h("th", { scope: "col", class: classes, "aria-sort": direction }, h("button", { onclick: sort }, text));
}

/** A table's footer. Pages count from 1. */
export function pager({ page, size, total, noun, note }, turnTo) {
  const [first, last] = [(page - 1) * size + 1, Math.min(page * size, total)];
  const turn = (label, glyph, to, isPossible) =>
    h("button.button.quiet", { "aria-label": label, title: label, "aria-disabled": !isPossible, onclick: () => isPossible && turnTo(to) }, icon(glyph));
  return h(
    "footer",
    h("span.spacer", total > size && `${number(first)}–${number(last)} of `, count(total, noun), note),
    total > size && [turn("Previous page", "left", page - 1, page > 1), turn("Next page", "right", page + 1, last < total)],
  );
}

/** Good news leaves by itself. */
export function toast(tone, text) {
  const close = h("button.button.quiet", { "aria-label": "Dismiss", onclick: () => element.remove() }, icon("close"));
  const element = h("div.toast", { "data-tone": tone }, h("p", text), close);
  document.getElementById("toasts").append(element);
  if (tone === "good") setTimeout(() => element.remove(), TOAST_MS);
}

/** Resolves to whether the user agreed. Cancel has the focus, so that a stray Enter does no harm. */
export function confirmed(question, explanation, verb, tone) {
  const buttons = h(
    "footer",
    h("button.button", { autofocus: true, onclick: () => dialog.close() }, "Cancel"),
    h("button.button.primary", { "data-tone": tone, onclick: () => dialog.close("yes") }, verb),
  );
  const dialog = h("dialog", { "aria-label": question }, h("h2", question), h("p.muted", explanation), buttons);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
