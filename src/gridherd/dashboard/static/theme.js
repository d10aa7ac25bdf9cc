// Light, dark, or as the system is.

import { h, render } from "./dom.js";
import { icon } from "./widgets.js";

const THEME = "theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Fires "change", after which a canvas must be drawn again. */
export const theme = new EventTarget();

/** A variable of theme.css as a colour that a canvas takes, as in `colour("running")`. It is slow: keep the result. */
export function colour(name) {
  const probe = document.body.appendChild(h("span", { hidden: true, style: { color: `var(--${name})` } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export function offerThemes(button) {
  function apply() {
    const chosen = localStorage.getItem(THEME) ?? "system";
    // The first press always changes the look.
    const order = systemIsDark.matches ? ["system", "light", "dark"] : ["system", "dark", "light"];
    const next = order[(order.indexOf(chosen) + 1) % order.length];
    document.documentElement.dataset.theme = chosen;
    button.title = button.ariaLabel = `Theme: ${chosen}. Change to ${next}`;
    button.onclick = () => {
      localStorage.setItem(THEME, next);
      apply();
    };
    render(button, icon(chosen));
    theme.dispatchEvent(new Event("change"));
  }
  systemIsDark.addEventListener("change", apply);
  apply();
}
