// Modal dialogs, which leave the page when they close, and the toast at the foot of the screen.

import { button, h } from "./dom.js";
import { capitalised } from "./wording.js";

const TOAST_MS = 6000;
const toastElement = h("div", { id: "toast", role: "status" });
let toastTimer;

export function openDialog(label, style, ...children) {
  const dialog = h("dialog", { class: style, "aria-label": label }, children);
  dialog.addEventListener("close", () => {
    dialog.remove();
    raiseToast();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * `onSubmit` gets the form's values. If it rejects, the form stays open and says why. `onInput`
 * gets them at the start and after each change. `otherAction` is a label and a function.
 */
export function openForm({ title, fields, submitLabel, onSubmit, onInput, otherAction }) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: true });
  const submit = h("button", { class: "button primary" }, submitLabel);
  const values = () => Object.fromEntries(new FormData(form));

  async function attempt(action) {
    submit.disabled = true;
    try {
      await action(values());
      dialog.close();
    } catch (error) {
      problem.textContent = inFormsWords(error, form);
      problem.hidden = submit.disabled = false;
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(onSubmit);
  }

  // The heading takes the focus, or a phone's keyboard would cover the choices.
  const heading = h("h2", { tabindex: -1 }, title);
  const actions = h(
    "div",
    { class: "actions" },
    button("Close", () => dialog.close()),
    otherAction && button(otherAction[0], () => attempt(otherAction[1])),
    submit,
  );
  const form = h("form", { onsubmit, autocomplete: "off" }, heading, fields, problem, actions);
  form.oninput = () => onInput?.(values());
  form.oninput();
  const dialog = openDialog(title, "form", form);
}

/** An input's `name` is that of the request's field, so a refusal can be put under its label. */
function inFormsWords({ message, fields = {} }, form) {
  const problems = Object.entries(fields).map(([name, problem]) => {
    const label = form.elements[name]?.labels?.[0]?.firstChild.textContent;
    const plain = problem
      .replace(/^String should match.*/, "it has characters that a name cannot have")
      .replace(/^(String|Input|Tuple|List) should/, "it should")
      .replace(" after validation", "");
    return label ? `${label}: ${plain}.` : `${capitalised(plain)}.`;
  });
  return problems.join(" ") || capitalised(message.replace(/^body: /, ""));
}

export function field(label, attributes, options) {
  const control = options ? h("select", attributes, options) : h("input", attributes);
  return h("label", { class: "field" }, h("span", {}, label), control);
}

export function numberField(label, name, value, limits) {
  return field(label, { name, value, type: "number", step: "any", required: true, ...limits });
}

export function hint(text) {
  return h("p", { class: "hint" }, text);
}

/** Radio buttons. `options` maps each value to its title, its help and any fields of its own. */
export function choices(label, name, options, chosen) {
  const boxes = Object.entries(options).map(([value, { title, help, fields }]) => {
    const radio = h("input", { type: "radio", name, value, checked: value === chosen });
    return h(
      "div",
      { class: "choice" },
      h("label", {}, radio, h("b", {}, title), help && h("small", {}, help)),
      fields && h("fieldset", {}, fields),
    );
  });
  // A disabled fieldset is hidden, is not validated and gives no values.
  const oninput = () => {
    for (const box of boxes) {
      box
        .querySelector("fieldset")
        ?.toggleAttribute("disabled", !box.querySelector("input").checked);
    }
  };
  oninput();
  return h("div", { role: "radiogroup", "aria-label": label, oninput }, boxes);
}

export function toast(text, tone = "") {
  raiseToast();
  toastElement.textContent = text;
  toastElement.className = tone;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toastElement.replaceChildren(), TOAST_MS);
}

/** A modal dialog covers everything that is not inside it. */
function raiseToast() {
  const parent = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (toastElement.parentNode !== parent) parent.append(toastElement);
}

/** Shows the text that `action` resolves to, if any, or else why it failed. */
export async function reporting(action) {
  try {
    const text = await action();
    if (text) toast(text);
  } catch (error) {
    toast(error.message, "bad");
  }
}

raiseToast();
