// Making and updating elements. A string always becomes a text node, so nothing that a user wrote is ever
// parsed as markup.

const HANDLERS = ["onclick", "onchange", "oninput", "onkeydown", "onpointerdown"];

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = (event) => void value(event);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null && child !== "") node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Makes a node that is on the page like a fresh one, and touches only what differs.
function patch(node, fresh) {
  if (node.nodeName !== fresh.nodeName) return node.replaceWith(fresh);
  if (node instanceof Text) {
    if (fresh.data.startsWith(node.data)) node.appendData(fresh.data.slice(node.length));
    else node.data = fresh.data;
    return undefined;
  }
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  for (const name of HANDLERS) node[name] = fresh[name];
  const { value, checked } = fresh;
  patchChildren(node, fresh);
  const isBeingTyped = node === document.activeElement && node.type === "search";
  if (node.matches("input, select") && !isBeingTyped) Object.assign(node, { value, checked });
  return undefined;
}

function patchChildren(parent, fresh) {
  const [old, wanted] = [[...parent.childNodes], [...fresh.childNodes]];
  wanted.forEach((child, index) => (index < old.length ? patch(old[index], child) : parent.append(child)));
  for (const extra of old.slice(wanted.length)) extra.remove();
}

// Gives `parent` these children by patching those that it has, so that the focus and the scroll stay. While
// some of its text is selected, text may only be added at its end.
function fill(parent, ...children) {
  const fresh = furnish(parent.cloneNode(), {}, children);
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(parent, true);
  if (!isSelected || fresh.textContent.startsWith(parent.textContent)) patchChildren(parent, fresh);
}

// The same for children that must stay the very same nodes, such as charts.
function arrange(parent, nodes) {
  const isSame =
    nodes.length === parent.children.length && nodes.every((node, i) => node === parent.children[i]);
  if (!isSame) parent.replaceChildren(...nodes);
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const hint = (...children) => html("p", { class: "hint" }, children);
const badge = (state) => html("span", { class: `badge ${state}` }, stateName(state));
const button = (label, onclick, attributes = {}) => html("button", { onclick, ...attributes }, label);
const trialLink = (trial, label = String(trial), experiment = place().experiment) =>
  html("a", { href: linkTo({ experiment, view: "trial", trial }) }, label);
const legendKey = (tint, label, shape) =>
  html("span", {}, html("i", { class: shape, style: { background: `var(--${tint})` } }), label);
// Ratchet's messages put names and commands between backticks.
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

const controlBar = (...controls) => html("div", { class: "controls" }, controls);

function panel(title, controls, ...children) {
  const top = html("div", { class: "top" }, html("h2", {}, title), controls);
  return html("section", { class: "panel", "aria-label": title }, top, children);
}

// Calls `draw` whenever the node has a new width.
function onResize(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === 0 || node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(draw);
  }).observe(node);
}

// Follows a drag that begins with `event`. Each callback gets the pointer's latest event.
function drag(event, onMove, onEnd) {
  const over = new AbortController();
  const end = (last) => {
    over.abort();
    onEnd(last);
  };
  addEventListener("pointermove", onMove, { signal: over.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, end, { signal: over.signal });
  event.preventDefault();
}

// A view, and each part of one, is {node, refresh(summary)}. This makes one of several.
function compose(...maybeParts) {
  const parts = maybeParts.filter(Boolean);
  return {
    node: html(
      "div",
      { class: "stack" },
      parts.map((part) => part.node),
    ),
    refresh: (summary) => Promise.all(parts.map((part) => part.refresh?.(summary))),
  };
}

function beside(...parts) {
  const both = compose(...parts);
  both.node.className = "beside";
  return both;
}
