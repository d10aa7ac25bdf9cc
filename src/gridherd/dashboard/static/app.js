// The shell: signs in, mounts the view that the address names, and says when the link to the master is down.

import { link, signIn } from "./api.js";
import { h, render } from "./dom.js";
import { moment } from "./format.js";
import { followEvents } from "./live.js";
import { current, href, setTitle } from "./router.js";
import { offerThemes } from "./theme.js";
import { empty, notice } from "./widgets.js";

// Each is a module in views/ whose `mount(root, params)` returns what stops it.
const VIEWS = [
  { name: "timeline", tab: "Timeline", path: /^(\/timeline|\/)?$/ },
  { name: "jobs", tab: "Jobs", path: /^\/jobs$/ },
  { name: "job", tab: "Jobs", path: /^\/jobs\/(?<id>\d+)$/ },
  { name: "hosts", tab: "Hosts", path: /^\/hosts$/ },
  { name: "usage", tab: "Usage", path: /^\/usage$/ },
];
const TABS = [...new Set(VIEWS.map((view) => view.tab))];
const tabAddress = (tab) => href(`/${tab.toLowerCase()}`);
const byId = (id) => document.getElementById(id);

const main = byId("main");
const failure = h("div.view", { role: "alert", hidden: true, style: { "margin-bottom": "var(--gap)" } });
let unmount;

function clear(title, tab) {
  unmount?.();
  unmount = null;
  const root = h("div.view");
  failure.hidden = true;
  main.replaceChildren(failure, root);
  setTitle(title);
  const anchor = (each) => h("a", { href: tabAddress(each), "aria-current": each === tab ? "page" : null }, each);
  render(byId("navigation"), TABS.map(anchor));
  return root;
}

async function showView() {
  const { path, params } = current();
  const view = VIEWS.find((each) => each.path.test(path));
  const root = clear(view?.tab ?? "No such page", view?.tab);
  if (!view) return render(root, empty("No such page", "The address may have been cut short.", h("a.button", { href: "#/" }, "Go to the timeline")));
  const { mount } = await import(`./views/${view.name}.js`).catch((error) => {
    render(root, empty("This view could not be loaded", "The dashboard may have stopped. Once it runs, load the page again."));
    throw error;
  });
  // The user may have gone on meanwhile.
  if (root.isConnected) unmount = mount(root, { ...params, ...path.match(view.path).groups });
}

function showSignedOut() {
  const advice = ["A link works only once. For a new one, press Enter where ", h("code", "gridherd dashboard"), " runs, or run it again."];
  render(clear("Not signed in"), empty("This browser is not signed in", advice));
}

function showLink() {
  const since = link.liveAt ? ` This is the cluster as it was at ${moment(link.liveAt)}.` : "";
  const [word, headline, ...advice] = {
    live: ["Live"],
    "signed-out": [""],
    "no-master": ["Unreachable", "The master is unreachable.", `Trying again.${since} `, h("code", "gridherd status"), " may tell why."],
    "no-server": ["Stopped", "The dashboard has stopped.", "Run ", h("code", "gridherd dashboard"), ` again, and open its link.${since}`],
  }[link.state];
  document.documentElement.dataset.link = link.state;
  render(byId("link"), word);
  render(byId("banner"), headline && [h("strong", headline), " ", advice]);
  if (link.state === "signed-out") showSignedOut();
}

async function enter() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    history.replaceState(null, "", href("/"));
    // If the server has gone, the next call says so.
    await signIn(key).catch(() => {});
  }
  if (link.state === "signed-out") link.state = null;
  const shown = showView();
  if (link.state === null) followEvents();
  await shown;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input:not([type=checkbox]), select, dialog")) return;
  const [tab, search] = [TABS[event.key - 1], main.querySelector("input[type=search]")];
  if (tab) location.hash = tabAddress(tab);
  else if (event.key === "/" && search) search.select();
  else return;
  event.preventDefault();
}

document.addEventListener("refreshed", ({ detail: error }) => {
  failure.hidden = !error;
  render(failure, error && notice("danger", h("strong", "This view cannot be brought up to date: "), error.message));
});
document.addEventListener("keydown", onKey);
link.addEventListener("change", showLink);
addEventListener("hashchange", async () => {
  await enter();
  scrollTo(0, 0);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
});
byId("skip").onclick = () => main.focus();
offerThemes(byId("theme"));
enter();
