// Modal dialogs, which leave the page when they close, and the toast at the foot of the screen.

import { button, h } from "./dom.js";

export function openDialog(label, style, ...children) {
  const dialog = h("dialog", { class: style, "aria-label": label }, children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** `onSubmit` gets the form's values. If it rejects, the form stays open and says why. */
export function openForm({ title, fields, submitLabel, onSubmit }) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: true });
  const submit = h("button", { class: "button primary" }, submitLabel);

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await onSubmit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = submit.disabled = false;
    }
  }

  // The heading takes the focus, or a phone's keyboard would cover the choices.
  const heading = h("h2", { tabindex: -1 }, title);
  const actions = h(
    "div",
    { class: "actions" },
    button("Close", () => dialog.close()),
    submit,
  );
  const form = h("form", { onsubmit, autocomplete: "off" }, heading, fields, problem, actions);
  const dialog = openDialog(title, "form", form);
}

export function field(label, attributes) {
  return h("label", { class: "field" }, h("span", {}, label), h("input", attributes));
}

export function hint(text) {
  return h("p", { class: "hint" }, text);
}

const SHOWN_MS = 6000;
let toastTimer;

export function toast(text, tone = "") {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.className = tone;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), SHOWN_MS);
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
