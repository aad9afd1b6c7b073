// Saying who wears a sensor, and setting their plan.

import { address, get, send } from "./api.js";
import { field, hint, numberField, openForm, reporting, toast } from "./dialogs.js";
import { button, h, notice, redraw, setChildren } from "./dom.js";

const MAX_SUGGESTIONS = 8;

/** A field named "wearer", with the latest wearers a tap away. */
export function wearerField(current) {
  const attributes = { name: "wearer", value: current, maxlength: 64, dir: "auto" };
  const label = field("Wearer", { ...attributes, placeholder: "A pseudonym, such as P07" });
  const [suggestions, query] = [h("div", { class: "suggestions" }), h("div")];
  let known = [];

  function choose(wearer) {
    label.control.value = wearer;
    label.control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** A name that differs from a known one only in case is most likely a slip. */
  function oninput() {
    const typed = normalised(label.control.value);
    const isLike = (name) => normalised(name).toLowerCase() === typed.toLowerCase();
    const like = known.some((name) => normalised(name) === typed) ? null : known.find(isLike);
    redraw(query, like, () => {
      const box = h("input", { type: "checkbox", name: "new_wearer", required: true });
      const other = h("label", { class: "tick" }, box, "No, this is someone else");
      const use = button("Yes, the same", () => choose(like));
      return like && notice("ask", ["Do you mean ", h("bdi", {}, like), "?"], use, other);
    });
  }

  reporting(async () => {
    const wearers = await get("v1/wearers");
    known = wearers
      .sort((a, b) => (b.last ?? Infinity) - (a.last ?? Infinity) || 0)
      .map(({ wearer }) => wearer);
    const latest = known.slice(0, MAX_SUGGESTIONS);
    setChildren(
      suggestions,
      latest.map((name) => button(name, () => choose(name), "wearer")),
    );
    oninput();
  });
  return h("div", { class: "wearer-field", oninput }, label, query, suggestions);
}

/** What a form with a `wearerField` adds to its request. */
export function wearerIn({ wearer, new_wearer }) {
  return { wearer: wearer.trim() || null, new_wearer: Boolean(new_wearer) };
}

/** As the daemon spells a name. */
export function normalised(name) {
  return name.normalize("NFC").trim().replace(/\s+/g, " ");
}

export function askForWearer(wearing, onSaved = () => {}) {
  const help =
    "The name goes on the whole wearing, from its start. If someone else took the sensor over " +
    "part-way, open the wearing under History and split it.";
  openForm({
    title: "Whose wearing is this?",
    fields: [wearerField(wearing.wearer), hint(help)],
    submitLabel: "Save",
    async onSubmit(values) {
      toast(await assign(wearing.id, wearerIn(values)));
      onSaved();
    },
  });
}

/** One tap gives a wearing to any of the `likely` wearers. */
export function whoseNotice(question, wearing, likely, onSaved = () => {}) {
  const pick = (wearer) =>
    reporting(async () => {
      toast(await assign(wearing.id, { wearer }));
      onSaved();
    });
  return notice(
    "ask",
    question,
    likely.map((name) => button(name, () => pick(name), "primary")),
    button("Someone else", () => askForWearer(wearing, onSaved)),
  );
}

async function assign(wearingId, assignment) {
  const { wearer } = await send("PUT", `v1/wearings/${wearingId}/wearer`, assignment);
  return wearer ? `This wearing is now ${wearer}'s.` : "This wearing now has no wearer.";
}

export function askForPlan(wearer, side) {
  reporting(async () => openPlanForm(wearer, side, await get("v1/plan", { wearer })));
}

function openPlanForm(wearer, side, plan) {
  const path = address("v1/plan", { wearer });
  const shown = plan ?? { repetitions: 10, hold_s: 3, sets_per_day: 3, side };
  const number = (label, name, limits) => numberField(label, name, shown[name], limits);
  const sides = Object.entries({ "": "Either", left: "Left", right: "Right" }).map(
    ([value, text]) => h("option", { value, selected: value === shown.side }, text),
  );
  const fields = [
    hint("A repetition counts once the joint has stayed in the target zone for the hold time."),
    h(
      "div",
      { class: "pairs" },
      [number("Zone from (°)", "low_deg"), number("Zone to (°)", "high_deg")],
      number("Hold (s)", "hold_s", { min: 0 }),
      number("Repetitions a set", "repetitions", { min: 1, step: 1 }),
      number("Sets a day", "sets_per_day", { min: 1, step: 1 }),
      field("Side", { name: "side" }, sides),
    ),
  ];
  const end = () => send("DELETE", path).then(() => toast("The plan is ended."));
  openForm({
    title: `Plan for ${wearer}`,
    fields,
    submitLabel: "Save",
    otherAction: plan && ["End plan", end],
    async onSubmit({ side, ...typed }) {
      const numbers = Object.entries(typed).map(([name, text]) => [name, Number(text)]);
      await send("PUT", path, { ...Object.fromEntries(numbers), side: side || null });
      toast("The plan is saved.");
    },
  });
}
