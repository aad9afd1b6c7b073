// A sensor's angle: the arm, the number, its trace and the repetitions.

import { createArm } from "./arm.js";
import { FLEXION_AXIS, FLEXION_SCALE, colour, createLiveChart, line } from "./chart.js";
import { h, liveFacts, setText } from "./dom.js";
import { degrees, quantity } from "./format.js";
import { createNoValue } from "./no-value.js";
import { SCALE_SOURCES } from "./wording.js";

export function createAnglePanel(trails, actions) {
  const arm = createArm();
  const noValue = createNoValue();
  const flexion = h("output", { class: "figure", "aria-label": "Flexion", "aria-live": "off" });
  const [doubt, scale, trueFlexion] = [h("b"), h("small"), h("span", { class: "key truth" })];
  const repetitions = liveFacts({
    Repetitions: (reading) => quantity(reading?.repetitions),
    "Last peak": (reading) => degrees(reading?.last_peak_deg),
    "Last range": (reading) => degrees(reading?.last_range_deg),
    "Last took": (reading) => quantity(reading?.last_duration_s, " s", 1),
  });
  const plot = h("div", { class: "chart", role: "img", "aria-label": "Flexion, lately" });
  const chart = createFlexionChart(plot);
  const value = h("div", { class: "value" }, flexion, h("div", {}, doubt, scale));
  const keys = [
    h("span", { class: "key estimate" }, "Estimate"),
    h("span", { class: "key band" }, "Uncertainty"),
    trueFlexion,
  ];
  const element = h(
    "section",
    { class: "panel angle" },
    h("div", { class: "now" }, h("div", { class: "readout" }, value, noValue.element), arm.element),
    actions,
    h("div", { class: "lately" }, h("p", { class: "keys" }, keys), plot, repetitions.element),
  );

  function draw(now) {
    const { angle, truth } = trails;
    const reading = angle.latest;
    const state = angle.stateAt(now);
    const current = (field) => (state === "ok" ? (angle.at(now, field) ?? reading[field]) : null);
    const [flexionDeg, uncertaintyDeg] = [current("flexion_deg"), current("uncertainty_deg")];
    const trueDeg = truth.at(now, "flexion_deg");
    element.dataset.state = state;
    arm.pose({ flexionDeg, uncertaintyDeg, trueDeg });
    noValue.show(state);
    value.hidden = state !== "ok";
    setText(flexion, degrees(flexionDeg));
    setText(doubt, `Flexion, ± ${degrees(uncertaintyDeg)}`);
    setText(scale, SCALE_SOURCES[reading?.scale_source] ?? "");
    trueFlexion.hidden = !truth.latest;
    setText(trueFlexion, `True angle ${degrees(trueDeg)}`);
    repetitions.show(reading);
    chart.setData(traces(angle.points, truth, now));
  }

  return { element, draw, destroy: () => chart.destroy() };
}

function createFlexionChart(element) {
  const edge = line("accent", { width: 0, auto: false });
  return createLiveChart(element, {
    series: [edge, edge, line("accent", { width: 2.5 }), line("truth", { width: 1.5 })],
    bands: [{ series: [1, 2], fill: colour("accent-veil") }],
    yScale: FLEXION_SCALE,
    yAxis: FLEXION_AXIS,
  });
}

function traces(points, truth, now) {
  const offsetBy = (sign) =>
    points.map(({ flexion_deg, uncertainty_deg }) =>
      flexion_deg == null ? null : flexion_deg + sign * uncertainty_deg,
    );
  return [
    points.map(({ time }) => time - now),
    offsetBy(1),
    offsetBy(-1),
    offsetBy(0),
    points.map(({ time }) => truth.at(time, "flexion_deg")),
  ];
}
