// Making elements. A string always becomes a text node, so nothing that a user wrote is ever parsed as markup.

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces the children unless they are the same, and keeps the keyboard's place among them.
function fill(parent, ...children) {
  const fresh = furnish(parent.cloneNode(), {}, children);
  if (fresh.isEqualNode(parent)) return;
  const keyOf = (node) => node.getAttribute("data-key") ?? node.getAttribute("href");
  const focused = parent.contains(document.activeElement) ? keyOf(document.activeElement) : null;
  parent.replaceChildren(...fresh.childNodes);
  if (focused === null) return;
  const same = [...parent.querySelectorAll("[data-key], [href]")].find((node) => keyOf(node) === focused);
  same?.focus({ preventScroll: true });
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const hint = (...children) => html("p", { class: "hint" }, children);
const badge = (state) => html("span", { class: `badge ${state}` }, stateName(state));
const button = (label, onclick, attributes = {}) => html("button", { onclick, ...attributes }, label);
const trialLink = (id, label = String(id)) =>
  html("a", { href: linkTo({ view: "trial", trial: id }) }, label);

function panel(title, controls, ...children) {
  const top = html(
    "div",
    { class: "top" },
    html("h2", {}, title),
    html("div", { class: "controls" }, controls),
  );
  return html("section", { class: "panel", "aria-label": title }, top, children);
}

function checkbox(label, onchange) {
  const input = html("input", { type: "checkbox", onchange: () => onchange(input.checked) });
  return html("label", {}, input, label);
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
function compose(...parts) {
  const present = parts.filter(Boolean);
  return {
    node: html(
      "div",
      { class: "stack" },
      present.map((part) => part.node),
    ),
    refresh: (summary) => Promise.all(present.map((part) => part.refresh?.(summary))),
  };
}

function beside(...parts) {
  const both = compose(...parts);
  both.node.className = "beside";
  return both;
}
