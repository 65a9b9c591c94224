// DOM helpers. Nodes are built from text, never parsed from markup, so stored HTML is not rendered.

export const $ = (selector, root = document) => root.querySelector(selector);

export const html = (tag, attributes, ...children) =>
  initializeNode(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  initializeNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const createButton = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);

/** Replaces a node's children. Arrays are flattened, and falsy values are skipped. */
export function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const renderError = (message) => html("p", { class: "error", role: "alert" }, message);

export function announceStatus(message) {
  $("#announcer").textContent = message;
}

function initializeNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  return setChildren(node, children);
}
