// Noting a moment.

import { send } from "./api.js";
import { field, hint, openForm } from "./dialog.js";
import { toast } from "./toast.js";

export function askForMarker(sensor) {
  const attributes = { name: "note", required: true, autofocus: true, dir: "auto" };
  openForm({
    title: "Add a marker",
    fields: [
      field("Note", { ...attributes, placeholder: "Such as: exercises begin" }),
      hint("It is saved with the time at which you add it, and shows in the history and report."),
    ],
    submitLabel: "Add",
    async onSubmit({ note }) {
      await send("POST", "v1/markers", { sensor, note });
      toast("The marker is added.");
    },
  });
}
