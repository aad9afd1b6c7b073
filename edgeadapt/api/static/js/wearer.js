// Saying who wears a sensor.

import { get, send } from "./api.js";
import { field, hint, openForm, reporting, toast } from "./dialogs.js";
import { button, h, setChildren } from "./dom.js";

const MAX_SUGGESTIONS = 8;

/** A field named "wearer", with the latest wearers a tap away. */
export function wearerField(current) {
  const attributes = { name: "wearer", value: current, maxlength: 64, dir: "auto" };
  const label = field("Wearer", { ...attributes, placeholder: "A pseudonym, such as P07" });
  const known = h("div", { class: "suggestions" });
  const choose = (wearer) => (label.control.value = wearer);
  reporting(async () => {
    const wearers = await get("v1/wearers");
    const latest = wearers.sort((a, b) => b.last - a.last).slice(0, MAX_SUGGESTIONS);
    setChildren(
      known,
      latest.map(({ wearer }) => button(wearer, () => choose(wearer), "wearer")),
    );
  });
  return h("div", {}, label, known);
}

export function askForWearer(wearing, onSaved = () => {}) {
  openForm({
    title: "Whose wearing is this?",
    fields: [
      wearerField(wearing.wearer),
      hint(
        "The name goes on the whole wearing, from its start. If someone else has just put " +
          "the sensor on, calibrate instead: that starts a wearing of their own.",
      ),
    ],
    submitLabel: "Save",
    async onSubmit({ wearer }) {
      await send("PUT", `v1/wearings/${wearing.id}/wearer`, { wearer: wearer.trim() || null });
      toast("The wearer is saved.");
      onSaved();
    },
  });
}
