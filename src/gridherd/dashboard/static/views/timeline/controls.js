// The chart's keyboard, pointer and tooltip. The whole chart is one stop for Tab, and the arrows move within it.

import { h, render } from "../../dom.js";

// A press that moves less is a click.
const DRAG_PX = 5;
const TOOLTIP_GAP_PX = 14;

/** Returns `follow(draw)`, through which the chart must be drawn, and `stop()`. */
export function steer(chart, actions, shown) {
  const tooltip = document.body.appendChild(h("div.tooltip.tl-tooltip", { hidden: true, "aria-hidden": true }));
  let items = new Map();
  let stop, pointed, drag, dragged;

  const keyOf = (target) => target.closest?.("[data-item]")?.dataset.item;
  const elementOf = (key) => chart.querySelector(`[data-item="${CSS.escape(key)}"]:not([aria-hidden])`);
  const track = () => chart.querySelector(".tl-track").getBoundingClientRect();

  function point(key, x, y) {
    pointed = items.has(key) ? { key, x, y } : null;
    chart.querySelectorAll(".pointed").forEach((element) => element.classList.remove("pointed"));
    tooltip.hidden = !pointed;
    if (!pointed) return;
    const [element, [title, ...sentences]] = [elementOf(key), items.get(key).words];
    const { holder } = element.dataset;
    if (holder) chart.querySelectorAll(`[data-holder="${holder}"]`).forEach((each) => each.classList.add("pointed"));
    render(tooltip, h("strong", title), sentences.map((sentence) => h("p", sentence)));
    const box = element.getBoundingClientRect();
    const [left, below, above] = [(x ?? box.left) + TOOLTIP_GAP_PX, (y ?? box.bottom) + TOOLTIP_GAP_PX, (y ?? box.top) - TOOLTIP_GAP_PX];
    tooltip.style.left = `${Math.max(Math.min(left, innerWidth - tooltip.offsetWidth - TOOLTIP_GAP_PX), 0)}px`;
    tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : above - tooltip.offsetHeight}px`;
  }

  function makeStop(key) {
    chart.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    stop = { key, ...items.get(key) };
    elementOf(key).tabIndex = 0;
  }

  /** The item of that row that is closest in time, or else its name. */
  function nearest(number, middle) {
    const distance = (item) => (middle === undefined ? Number(Boolean(item.bar)) : item.bar ? Math.abs(item.middle - middle) : 2);
    const inRow = [...items].filter(([, item]) => item.number === number);
    return inRow.sort(([, one], [, other]) => distance(one) - distance(other))[0]?.[0];
  }

  function neighbour(name) {
    const inRow = [...items.keys()].filter((key) => items.get(key).number === stop.number);
    const at = inRow.indexOf(stop.key);
    return {
      ArrowLeft: () => inRow[at - 1],
      ArrowRight: () => inRow[at + 1],
      Home: () => inRow[0],
      End: () => inRow.at(-1),
      ArrowUp: () => nearest(stop.number - 1, stop.middle),
      ArrowDown: () => nearest(stop.number + 1, stop.middle),
    }[name];
  }

  chart.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = {
      "+": () => actions.zoom(1 / 2),
      "=": () => actions.zoom(1 / 2),
      "-": () => actions.zoom(2),
      0: actions.fit,
      Backspace: actions.close,
      Escape: () => point(),
      ...(event.shiftKey && { ArrowLeft: () => actions.pan(-1 / 4), ArrowRight: () => actions.pan(1 / 4) }),
    }[event.key];
    const move = neighbour(event.key);
    if (!action && !move) return;
    event.preventDefault();
    if (action) action();
    else elementOf(move() ?? stop.key).focus();
  };
  chart.addEventListener("focusin", ({ target }) => {
    makeStop(keyOf(target));
    if (target.matches(":focus-visible")) point(keyOf(target));
  });
  chart.addEventListener("focusout", () => point());

  chart.onpointerdown = (event) => {
    dragged = false;
    drag = event.button === 0 ? { x: event.clientX, ...shown() } : null;
  };
  chart.onpointermove = (event) => {
    if (!event.buttons) drag = null;
    if (!drag || (!dragged && Math.abs(event.clientX - drag.x) < DRAG_PX)) return point(keyOf(event.target), event.clientX, event.clientY);
    dragged = true;
    chart.setPointerCapture(event.pointerId);
    point();
    const shift = ((drag.x - event.clientX) * (drag.until - drag.since)) / track().width;
    actions.show(drag.since + shift, drag.until + shift);
  };
  chart.onpointerleave = () => point();
  // After a drag the chart has the pointer, so no bar is clicked.
  chart.onclick = (event) => {
    const { bar, row } = items.get(keyOf(event.target)) ?? {};
    if (!bar && row?.count > 1) actions.open(row);
  };
  // The plain wheel scrolls the page. A touchpad's pinch comes with Ctrl.
  chart.onwheel = (event) => {
    const [{ left, width }, { since, until }] = [track(), shown()];
    if (event.ctrlKey || event.metaKey) actions.zoom(2 ** Math.max(Math.min(event.deltaY / 100, 0.5), -0.5), since + ((event.clientX - left) * (until - since)) / width);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) actions.pan(event.deltaX / width);
    else return;
    event.preventDefault();
  };

  function follow(draw) {
    const [hadFocus, wasPointed] = [chart.contains(document.activeElement), pointed];
    items = draw();
    makeStop(items.has(stop?.key) ? stop.key : (nearest(stop?.number, stop?.middle) ?? items.keys().next().value));
    if (hadFocus && !chart.contains(document.activeElement)) elementOf(stop.key).focus({ preventScroll: true });
    else if (wasPointed) point(wasPointed.key, wasPointed.x, wasPointed.y);
  }

  return { follow, stop: () => tooltip.remove() };
}
