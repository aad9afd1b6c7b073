// What a sensor's card asks: how to calibrate, what to teach, and a marker's note.

import { send } from "../api.js";
import { field, hint, openForm, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { followCalibration } from "../prompt.js";
import { wearerField } from "../wearer.js";

const ANGLE_METHODS = {
  plain: {
    title: "Bends alone",
    help: "Bend and straighten as far as is comfortable. The range is then an estimate.",
    fields: [],
    request: () => ({}),
  },
  range: {
    title: "A measured range",
    help: "Bend between two angles read from a goniometer. 0° is straight.",
    fields: [["Least flexion (°)"], ["Greatest flexion (°)"]],
    request: (degrees) => ({ range_deg: degrees }),
  },
  poses: {
    title: "Held poses",
    help: "Also hold two known angles, which pins the scale. Choose ones far apart, within reach.",
    fields: [
      ["First pose (°)", 0],
      ["Second pose (°)", 90],
    ],
    request: (degrees) => ({ poses_deg: degrees }),
  },
};

export function askToCalibrate(sensor, kind) {
  const title = `Calibrate ${sensor.name}`;
  if (kind === "angle") return ask(sensor, kind, title, angleMethods(), angleRequest);
  const help = "Adapts what this wearer taught earlier to how the sensor sits now.";
  ask(sensor, kind, title, hint(help), () => ({}));
}

export function askToTeach(sensor) {
  const taught = sensor.models.find(({ kind }) => kind === "activity").calibration?.classes ?? [];
  const attributes = { name: "names", required: true, dir: "auto", value: taught.join(", ") };
  const fields = [
    field("Activities", { ...attributes, placeholder: "walk, sit, stand" }),
    hint("Your own names, with commas between them. You will be asked to show each in turn."),
  ];
  ask(sensor, "activity", `Teach ${sensor.name}`, fields, ({ names }) => {
    const teach = names
      .split(/[,，、،]/)
      .map((name) => name.trim())
      .filter(Boolean);
    if (!teach.length) throw new Error("Name the activities, such as: walk, sit.");
    return { teach };
  });
}

function ask(sensor, kind, title, fields, requestFrom) {
  openForm({
    title,
    fields: [wearerField(sensor.wearing?.wearer), fields],
    submitLabel: "Start",
    async onSubmit(values) {
      const wearer = values.wearer.trim() || null;
      const request = { sensor: sensor.name, kind, wearer, ...requestFrom(values) };
      const start = () => send("POST", "v1/calibrations", request);
      followCalibration(await start(), sensor.joint, start);
    },
  });
}

function angleMethods() {
  const choices = Object.entries(ANGLE_METHODS).map(([method, { title, help, fields }], index) => {
    const inputs = fields.map(([label, value], place) => {
      const limits = { min: -20, max: 160, step: "any", required: true };
      return field(label, { name: `degrees${place}`, type: "number", value, ...limits });
    });
    const radio = h("input", { type: "radio", name: "method", value: method, checked: !index });
    return h(
      "div",
      { class: "choice" },
      h("label", {}, radio, h("b", {}, title), h("small", {}, help)),
      inputs.length > 0 && h("fieldset", { disabled: true }, inputs),
    );
  });
  // A disabled fieldset is hidden, is not validated and gives no values.
  const onchange = () => {
    for (const choice of choices) {
      choice
        .querySelector("fieldset")
        ?.toggleAttribute("disabled", !choice.querySelector(":checked"));
    }
  };
  return h("div", { role: "radiogroup", "aria-label": "Method", onchange }, choices);
}

function angleRequest({ method, degrees0, degrees1 }) {
  return ANGLE_METHODS[method].request([Number(degrees0), Number(degrees1)]);
}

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
