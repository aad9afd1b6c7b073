// Everything about one sensor: its link, its wearer, a panel for each model, and what can be done.

import { send, sleep } from "../api.js";
import { field, hint, numberField, openForm, reporting, toast } from "../dialogs.js";
import { button, h, notice, redraw, setText, simulatedBadge } from "../dom.js";
import { createPromptStrip } from "../prompt.js";
import { Trail } from "../trail.js";
import { askForPlan, askForWearer, whoseNotice } from "../wearer.js";
import {
  SCALE_SOURCES,
  capitalised,
  checkWords,
  clockTime,
  duration,
  jointName,
  quantity,
  withoutCommands,
} from "../wording.js";
import { askToCalibrate, askToTeach, calibrate, calibrateAgain, join } from "./calibrating.js";
import { createActivityPanel, createAnglePanel, createSignalPanel } from "./panels.js";

const PANELS = { angle: createAnglePanel, activity: createActivityPanel };
const LOW_BATTERY_PERCENT = 15;
const MAX_LIKELY_WEARERS = 4;
// The second tap of a double tap must not undo the calibration that the first restored.
const UNDO_PAUSE_MS = 2000;

export class SensorCard {
  trails = { angle: new Trail(), activity: new Trail(), sample: new Trail(), truth: new Trail() };
  #sensor;
  #imus;
  #panels;
  #signal;
  #buttons = {};
  #isUndoing = false;
  #dismissedId;
  #strip = createPromptStrip((status) => join(this.#sensor, status));
  #link = h("span", { class: "signal-light" });
  #battery = h("span", { class: "battery" });
  #worn = h("span", { class: "muted" });
  #wearer = button("", () => this.#chooseWearer(), "wearer");
  #problems = h("div", { class: "problems" });
  #question = h("div", { class: "problems" });
  #refusal = h("div", { class: "problems" });

  /** `imus` are the names of the sensors that can measure its bends. */
  constructor(sensor, imus) {
    this.#imus = imus;
    this.#panels = sensor.models.map(({ kind }) =>
      PANELS[kind](this.trails, this.#actions(kind), sensor.joint),
    );
    this.#signal = createSignalPanel(sensor.channels, this.trails.sample);
    this.#signal.element.open = !sensor.models.length;
    const marker = button("Add marker", () => askForMarker(sensor.name));
    this.element = h(
      "article",
      { class: "card sensor", "aria-label": sensor.name },
      h(
        "header",
        {},
        h("h2", { dir: "auto" }, sensor.name),
        sensor.joint && h("span", { class: "badge" }, capitalised(jointName(sensor))),
        sensor.simulated && simulatedBadge(),
        h("div", { class: "link" }, this.#link, this.#battery, this.#worn),
        h("div", { class: "actions" }, sensor.models.length > 0 && this.#wearer, marker),
      ),
      [this.#problems, this.#question, this.#refusal, this.#strip.element],
      this.#panels.map((panel) => panel.element),
      this.#signal.element,
    );
  }

  /** `unassigned` is the store's list of wearings with no wearer. */
  show(sensor, unassigned) {
    this.#sensor = sensor;
    const { link, wearing } = sensor;
    this.#showLink(link);
    setText(this.#worn, wearing ? `Worn ${duration(wearing.duration_s)}` : "");
    setText(this.#wearer, sensor.wearer ?? "Choose wearer");
    const unusable = Object.entries(wearing?.unusable_channels ?? {});
    const channels = unusable.map(([name, reason]) => `Channel ${name} is left out: ${reason}`);
    this.#showProblems([link.detail, ...channels].filter(Boolean));
    this.#askWho(unassigned.find((each) => each.wearing === wearing?.id)?.neighbours ?? []);
    this.#showRefusal();
    this.#strip.show(sensor.calibrating);
    sensor.models.forEach((model, index) => {
      // A silent sensor's first reading may be a second away.
      if (model.state === "silent") this.trails[model.kind].latest ??= { state: "silent" };
      this.#panels[index].showModel(model, sensor);
      const { undo, check, plan } = this.#buttons[model.kind];
      undo.disabled = this.#isUndoing || !model.can_undo;
      if (check) [check.disabled, plan.disabled] = [!model.calibration, !sensor.wearer];
    });
  }

  /** Nothing that was live may stay on show. */
  goOffline() {
    for (const trail of Object.values(this.trails)) trail.clear();
    this.#showLink({ state: "unknown" });
    this.#showProblems([]);
    this.#strip.show(null);
    setText(this.#worn, "");
  }

  draw(now) {
    for (const panel of [...this.#panels, this.#signal]) panel.draw(now);
  }

  destroy() {
    for (const panel of [...this.#panels, this.#signal]) panel.destroy?.();
  }

  #showProblems(texts) {
    redraw(this.#problems, texts, () => texts.map((text) => notice("", text)));
  }

  #showLink(link) {
    const charge = link.battery_percent;
    setText(this.#link, capitalised(link.state));
    this.#link.dataset.tone = { streaming: "good", unknown: "" }[link.state] ?? "bad";
    this.#battery.hidden = charge == null;
    this.#battery.classList.toggle("low", charge <= LOW_BATTERY_PERCENT);
    this.#battery.style.setProperty("--charge", `${charge}%`);
    setText(this.#battery, `Battery ${quantity(charge, "%")}`);
    this.#signal.showLink(link);
  }

  /** One tap names an open wearing, or else opens one with that wearer's examples. */
  #askWho(neighbours) {
    const { wearer, wearing, models, calibrating, link } = this.#sensor;
    const teachersOf = (model) => model.teachers.map((each) => each.wearer);
    const kindTaughtBy = (name) => models.find((model) => teachersOf(model).includes(name)).kind;
    const names = new Set([...neighbours, ...models.flatMap(teachersOf)]);
    const likely = [...names].filter(Boolean).slice(0, MAX_LIKELY_WEARERS);
    const isPrompting = calibrating && !calibrating.automatic;
    const asks = !wearer && likely.length > 0 && !isPrompting && link.state === "streaming";
    const question = "Who is wearing it?";
    const begin = (name) =>
      reporting(() => calibrate(this.#sensor, { kind: kindTaughtBy(name), wearer: name }));
    redraw(this.#question, asks && [likely, wearing?.id], () => {
      if (!asks) return null;
      if (wearing) return whoseNotice(question, { id: wearing.id }, likely);
      const buttons = likely.map((name) => button(name, () => begin(name), "primary"));
      return notice(
        "ask",
        question,
        buttons,
        button("Someone else", () => this.#chooseWearer()),
      );
    });
  }

  #showRefusal() {
    const { refused, wearer, models } = this.#sensor;
    const isShown = refused && refused.id !== this.#dismissedId;
    const goesOn = models.some(({ kind, calibration }) => kind === refused?.kind && calibration);
    redraw(this.#refusal, isShown && [refused.id, goesOn, wearer], () => {
      if (!isShown) return null;
      const text = [
        h(
          "b",
          {},
          refused.wearer ? `${refused.wearer}'s calibration` : "The calibration",
          " was refused. ",
        ),
        withoutCommands(refused.verdict),
        goesOn && ` The readings still come from ${wearer ? `${wearer}'s` : "the"} earlier one.`,
      ];
      const retry = () => reporting(() => calibrateAgain(this.#sensor, refused));
      const dismiss = () => {
        this.#dismissedId = refused.id;
        this.#showRefusal();
      };
      return notice("bad", text, button("Try again", retry, "primary"), button("Dismiss", dismiss));
    });
  }

  #actions(kind) {
    const calibrateNow = () => askToCalibrate(this.#sensor, kind, this.#imus);
    const undo = button("Undo", () => this.#undo(kind));
    const buttons =
      kind === "angle"
        ? {
            first: button("Calibrate", calibrateNow, "primary"),
            undo,
            check: button("Check", () => askForCheck(this.#sensor.name)),
            plan: button("Plan", () => askForPlan(this.#sensor.wearer, this.#sensor.side)),
          }
        : {
            first: button("Teach", () => askToTeach(this.#sensor), "primary"),
            second: button("Calibrate", calibrateNow),
            undo,
          };
    this.#buttons[kind] = buttons;
    return h("div", { class: "actions" }, Object.values(buttons));
  }

  async #undo(kind) {
    const { name, models } = this.#sensor;
    const calibration = models.find((model) => model.kind === kind).calibration?.id;
    this.#isUndoing = this.#buttons[kind].undo.disabled = true;
    await reporting(async () => {
      const restored = await send("POST", "v1/calibrations/undo", {
        sensor: name,
        kind,
        calibration,
      });
      if (!restored) return "Undone. No calibration is in force now.";
      const about = SCALE_SOURCES[restored.summary.scale_source] ?? restored.classes.join(", ");
      const time = clockTime(restored.time, "medium");
      return `Undone. The calibration of ${time} is in force: ${about}.`;
    });
    await sleep(UNDO_PAUSE_MS);
    this.#isUndoing = false;
  }

  /** A wearer is recorded with a wearing, and it takes a calibration to open one. */
  #chooseWearer() {
    const { wearing, models } = this.#sensor;
    const [{ kind, teachers }] = models;
    if (wearing) askForWearer(wearing);
    else if (kind === "activity" && !teachers.length) askToTeach(this.#sensor);
    else askToCalibrate(this.#sensor, kind, this.#imus);
  }
}

function askForMarker(sensor) {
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

function askForCheck(sensor) {
  openForm({
    title: "Check against a goniometer",
    fields: [
      numberField("Goniometer's flexion (°)", "flexion_deg", null, { autofocus: true }),
      hint("Keep the joint still until you have saved it. The calibration does not change."),
    ],
    submitLabel: "Save",
    async onSubmit({ flexion_deg }) {
      const check = await send("POST", "v1/checks", { sensor, flexion_deg: Number(flexion_deg) });
      toast(`Saved. ${checkWords(check)}.`);
    },
  });
}
