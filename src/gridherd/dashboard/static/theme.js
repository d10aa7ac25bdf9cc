// Light, dark, or as the system is.

import { render } from "./dom.js";
import { icon } from "./widgets.js";

const THEME = "theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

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
  }
  systemIsDark.addEventListener("change", apply);
  apply();
}
