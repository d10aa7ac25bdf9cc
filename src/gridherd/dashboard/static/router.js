// The address's fragment names the view and its parameters, as in `#/jobs/7?task=2`, so that any screen can be bookmarked.

import { queryOf } from "./api.js";

export function href(path, params) {
  return `#${path}${queryOf(params)}`;
}

export function current() {
  const [, path, query] = location.hash.match(/^#?([^?]*)(.*)$/s);
  return { path, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Notes the view's parameters in the address. The view is not mounted again, and Back does not stop there. */
export function remember(params) {
  history.replaceState(null, "", href(current().path, params));
}

export function setTitle(text) {
  document.title = `${text} · gridherd`;
}
