// A sensor's activity, and a lane for each taught one that shows when it was recognised.

import { h, setChildren, setText, svg } from "./dom.js";
import { percent } from "./format.js";
import { createNoValue } from "./no-value.js";
import { TRAIL_S } from "./trail.js";

export function createActivityPanel(trails, actions) {
  const noValue = createNoValue();
  const name = h("output", { class: "figure name", "aria-label": "Activity", dir: "auto" });
  const [confidence, trueActivity] = [h("b"), h("span", { class: "key truth" })];
  const value = h("div", { class: "value" }, name, confidence);
  const laneList = h("div", { class: "lanes" });
  const keys = [
    h("span", { class: "key estimate" }, `Recognised, last ${TRAIL_S} s`),
    trueActivity,
  ];
  const element = h(
    "section",
    { class: "panel activity" },
    h("div", { class: "now" }, h("div", { class: "readout" }, value, noValue.element)),
    actions,
    h("div", { class: "lately" }, h("p", { class: "keys" }, keys), laneList),
  );
  let lanes = [];

  function showModel(model) {
    const names = [...(model.calibration?.classes ?? []), "unknown"];
    if (names.join("\n") === lanes.map((lane) => lane.name).join("\n")) return;
    lanes = names.map(createLane);
    setChildren(
      laneList,
      lanes.map((lane) => lane.elements),
    );
  }

  function draw(now) {
    const reading = trails.activity.latest;
    const state = trails.activity.stateAt(now);
    element.dataset.state = state;
    noValue.show(state);
    value.hidden = state !== "ok";
    setText(name, reading?.activity ?? "");
    setText(confidence, `${percent(reading?.confidence)} confidence`);
    trueActivity.hidden = !trails.truth.latest?.activity;
    setText(trueActivity, `True activity: ${trails.truth.latest?.activity}`);
    for (const lane of lanes) lane.draw(trails, now);
  }

  return { element, draw, showModel };
}

function createLane(name) {
  const [recognised, truth] = [svg("path", { class: "estimate" }), svg("path", { class: "truth" })];
  const label = h("bdi", {}, name);
  const box = { viewBox: `${-TRAIL_S} 0 ${TRAIL_S} 20`, preserveAspectRatio: "none" };

  function draw(trails, now) {
    label.classList.toggle("current", trails.activity.latest?.activity === name);
    recognised.setAttribute("d", spans(trails.activity.points, name, now, 8));
    truth.setAttribute("d", spans(trails.truth.points, name, now, 18.5));
  }

  return { name, draw, elements: [label, svg("svg", box, recognised, truth)] };
}

/** A path with a level stroke for each run of this activity. */
function spans(points, name, now, y) {
  const isOn = (index) => points[index]?.activity === name;
  return points
    .map(({ time }, index) => {
      if (!isOn(index)) return "";
      const start = isOn(index - 1) ? "" : `M${time - now} ${y}`;
      return isOn(index + 1) ? start : `${start}H${time - now}`;
    })
    .join("");
}
