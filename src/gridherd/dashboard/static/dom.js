// Making and updating elements. A string only ever becomes a text node or an attribute's value, so no text is read as markup.

const SVG = "http://www.w3.org/2000/svg";
// Set as properties: the attribute would give only a control's first state.
const PROPERTIES = new Set(["checked", "indeterminate", "value"]);
const propertiesOf = new WeakMap();

/**
 * An element, as in `h("a.button", { href, onclick, style: { width } }, "text", child, [more])`.
 * The attributes may be left out. Those that are null or false are skipped, as are such children.
 */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

/** The same, for an SVG element. */
export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const properties = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on") || PROPERTIES.has(name)) properties[name] = value;
    else if (value == null) continue;
    // The page's policy forbids the attribute, and allows this.
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...nodesOf(rest));
  propertiesOf.set(element, properties);
  return Object.assign(element, properties);
}

function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/**
 * Gives `parent` these children by changing what differs, so that focus, selected text and scrolling outlast a refresh.
 * A child with a `data-key` only ever replaces the one with that key. An element that is kept and passed again needs one.
 */
export function render(parent, ...children) {
  const wanted = nodesOf(children);
  const spare = Map.groupBy(parent.childNodes, kindOf);
  const nodes = wanted.map((node) => {
    const old = spare.get(kindOf(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const left of spare.values()) left.forEach((node) => node.remove());
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // An element that moves loses the focus.
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

function kindOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ""}`;
}

function update(old, fresh) {
  if (old === fresh) return old;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  render(old, [...fresh.childNodes]);
  const properties = propertiesOf.get(fresh) ?? {};
  for (const name in propertiesOf.get(old)) if (!(name in properties)) old[name] = null;
  for (const [name, value] of Object.entries(properties)) if (old[name] !== value) old[name] = value;
  propertiesOf.set(old, properties);
  return old;
}
