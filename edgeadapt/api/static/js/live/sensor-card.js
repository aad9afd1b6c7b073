// Everything about one sensor: its link, its wearer, a panel for each model, and what can be done.

import { send } from "../api.js";
import { reporting } from "../dialogs.js";
import { button, h, setChildren, setText, simulatedBadge } from "../dom.js";
import { createPromptStrip } from "../prompt.js";
import { askForWearer } from "../wearer.js";
import { capitalised, duration, jointName, quantity } from "../wording.js";
import { askForMarker, askToCalibrate, askToTeach } from "./forms.js";
import { createActivityPanel, createAnglePanel, createSignalPanel } from "./panels.js";
import { Trail } from "./trail.js";

const PANELS = { angle: createAnglePanel, activity: createActivityPanel };
const LOW_BATTERY_PERCENT = 15;

export class SensorCard {
  trails = { angle: new Trail(), activity: new Trail(), sample: new Trail(), truth: new Trail() };
  #sensor;
  #panels;
  #signal;
  #undoButtons = {};
  #strip;
  #link = h("span", { class: "signal-light" });
  #battery = h("span", { class: "battery" });
  #worn = h("span", { class: "muted" });
  #wearer = button("", () => this.#chooseWearer(), "wearer");
  #problems = h("div", { class: "problems" });

  constructor(sensor) {
    this.#strip = createPromptStrip(sensor.joint);
    this.#panels = sensor.models.map(({ kind }) =>
      PANELS[kind](this.trails, this.#actions(kind), sensor.joint),
    );
    this.#signal = createSignalPanel(sensor.channels, this.trails.sample);
    this.element = h(
      "article",
      { class: "card sensor", "aria-label": sensor.name },
      h(
        "header",
        {},
        h("h2", { dir: "auto" }, sensor.name),
        sensor.joint && h("span", { class: "badge" }, jointName(sensor)),
        sensor.simulated && simulatedBadge(),
        h("div", { class: "link" }, this.#link, this.#battery, this.#worn),
        this.#wearer,
      ),
      this.#problems,
      this.#strip.element,
      this.#panels.map((panel) => panel.element),
      this.#signal.element,
    );
  }

  show(sensor) {
    this.#sensor = sensor;
    const { link, wearing } = sensor;
    this.#showLink(link);
    setText(this.#worn, wearing ? `Worn ${duration(wearing.duration_s)}` : "");
    setText(this.#wearer, wearing?.wearer ?? "Choose wearer");
    const unusable = Object.entries(wearing?.unusable_channels ?? {});
    const problems = unusable.map(([name, reason]) => `Channel ${name} is left out: ${reason}`);
    setChildren(
      this.#problems,
      [link.detail, ...problems].filter(Boolean).map((text) => h("p", { class: "notice" }, text)),
    );
    this.#strip.show(sensor.calibrating);
    sensor.models.forEach((model, index) => {
      // A silent sensor's first reading may be a second away.
      if (model.state === "silent") this.trails[model.kind].latest ??= { state: "silent" };
      this.#panels[index].showModel?.(model);
      this.#undoButtons[model.kind].disabled = !model.calibration;
    });
  }

  /** Nothing that was live may stay on show. */
  goOffline() {
    for (const trail of Object.values(this.trails)) trail.clear();
    this.#showLink({ state: "unknown" });
    this.#strip.show(null);
    setText(this.#worn, "");
  }

  draw(now) {
    for (const panel of [...this.#panels, this.#signal]) panel.draw(now);
  }

  destroy() {
    for (const panel of [...this.#panels, this.#signal]) panel.destroy?.();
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

  #actions(kind) {
    const isAngle = kind === "angle";
    this.#undoButtons[kind] = button("Undo", () => this.#undo(kind));
    return h(
      "div",
      { class: "actions" },
      !isAngle && button("Teach", () => askToTeach(this.#sensor), "primary"),
      button("Calibrate", () => askToCalibrate(this.#sensor, kind), isAngle ? "primary" : ""),
      this.#undoButtons[kind],
      button("Add marker", () => askForMarker(this.#sensor.name)),
    );
  }

  #undo(kind) {
    reporting(async () => {
      await send("POST", "v1/calibrations/undo", { sensor: this.#sensor.name, kind });
      return "The calibration before is in force again.";
    });
  }

  /** A wearer is recorded with a wearing, and it takes a calibration to open one. */
  #chooseWearer() {
    const { wearing, models } = this.#sensor;
    if (wearing) askForWearer(wearing);
    else if (models[0].state === "not_taught") askToTeach(this.#sensor);
    else askToCalibrate(this.#sensor, models[0].kind);
  }
}
