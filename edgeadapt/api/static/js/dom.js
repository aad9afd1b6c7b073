// Building elements. Strings only ever become text nodes, so users' text cannot become markup.

export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Children may be nested in arrays; null and false ones are left out. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => isGiven(child)));
}

const drawnFrom = new WeakMap();

/** Calls `build` only if `facts` have changed, so that a button is not replaced under a finger. */
export function redraw(element, facts, build) {
  const key = JSON.stringify(facts ?? null);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  setChildren(element, build());
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function button(label, onclick, style = "") {
  return h("button", { type: "button", class: `button ${style}`, onclick }, label);
}

/** A line of text with buttons beside it. `tone` is "", "ask" or "bad". */
export function notice(tone, text, ...buttons) {
  const actions = buttons.length > 0 && h("div", { class: "actions" }, buttons);
  return h("div", { class: `notice ${tone}` }, h("p", {}, text), actions);
}

/** A label with its value, for a `dl` of class "facts". */
export function fact(label, value = "") {
  return h("div", {}, h("dt", {}, label), h("dd", {}, value));
}

/** Facts that change: `rows` maps each label to a function that words its value. */
export function liveFacts(rows) {
  const element = h(
    "dl",
    { class: "facts" },
    Object.keys(rows).map((label) => fact(label)),
  );
  const cells = element.querySelectorAll("dd");
  const show = (source) =>
    Object.values(rows).forEach((word, index) => setText(cells[index], word(source)));
  return { element, show };
}

export function simulatedBadge() {
  return h("span", { class: "badge simulated" }, "Simulated");
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  setChildren(element, children);
  return element;
}

function isGiven(value) {
  return value != null && value !== false;
}
