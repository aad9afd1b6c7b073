// The parts of a sensor's card that move: its angle, its activity and its raw signal.

import { FLEXION_AXIS, FLEXION_SCALE, colour, createLiveChart, line } from "../chart.js";
import { h, liveFacts, setChildren, setText, svg } from "../dom.js";
import { createProtractor } from "../limb.js";
import { TRAIL_S } from "../trail.js";
import {
  NO_VALUE,
  SCALE_SOURCES,
  capitalised,
  degrees,
  percent,
  quantity,
  targetWords,
  withoutCommands,
} from "../wording.js";

export function createAnglePanel(trails, actions, joint) {
  const limb = createProtractor(joint);
  const noValue = createNoValue();
  const flexion = h("output", { class: "figure", "aria-label": "Flexion", "aria-live": "off" });
  const [margin, scale, trueFlexion] = [h("b"), h("small"), h("span", { class: "key truth" })];
  const repetitions = liveFacts({
    Repetitions: (reading) => quantity(reading?.repetitions),
    "Last peak": (reading) => degrees(reading?.last_peak_deg),
    "Last range": (reading) => degrees(reading?.last_range_deg),
    "Last took": (reading) => quantity(reading?.last_duration_s, " s", 1),
  });
  const today = h("small", { hidden: true });
  const plot = h("div", { class: "chart", role: "img", "aria-label": "Flexion, lately" });
  const chart = createFlexionChart(plot);
  const value = h("div", { class: "value" }, flexion, h("div", {}, margin, scale));
  const keys = [
    h("span", { class: "key estimate" }, "Estimate"),
    h("span", { class: "key band" }, "Uncertainty"),
    trueFlexion,
  ];
  const element = h(
    "section",
    { class: "panel angle" },
    h(
      "div",
      { class: "now" },
      h("div", { class: "readout" }, value, noValue.element),
      limb.element,
    ),
    actions,
    h(
      "div",
      { class: "lately" },
      h("p", { class: "keys" }, keys),
      plot,
      repetitions.element,
      today,
    ),
  );
  let targetDeg = null;

  function showModel(model, sensor) {
    const { exercise } = sensor;
    noValue.showModel(model, sensor);
    targetDeg = exercise && [exercise.plan.low_deg, exercise.plan.high_deg];
    today.hidden = !exercise;
    if (!exercise) return;
    const { plan, done_today } = exercise;
    const done = `${done_today} of ${plan.repetitions * plan.sets_per_day} done today`;
    setText(today, `Plan: ${targetWords(plan)}. ${done}.`);
  }

  function draw(now) {
    const { angle, truth } = trails;
    const reading = angle.latest;
    const state = angle.stateAt(now);
    const current = (field) => (state === "ok" ? (angle.at(now, field) ?? reading[field]) : null);
    const [flexionDeg, uncertaintyDeg] = [current("flexion_deg"), current("uncertainty_deg")];
    const trueDeg = truth.at(now, "flexion_deg");
    element.dataset.state = state;
    limb.pose({ flexionDeg, uncertaintyDeg, trueDeg, targetDeg });
    noValue.show(state, reading);
    value.hidden = state !== "ok";
    setText(flexion, degrees(flexionDeg));
    setText(margin, `Flexion, ± ${degrees(uncertaintyDeg)}`);
    setText(scale, SCALE_SOURCES[reading?.scale_source] ?? "");
    trueFlexion.hidden = !truth.latest;
    setText(trueFlexion, `True angle ${degrees(trueDeg)}`);
    repetitions.show(reading);
    chart.setData(traces(angle.points, truth, now));
  }

  return { element, draw, showModel, destroy: () => chart.destroy() };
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

  function showModel(model, sensor) {
    noValue.showModel(model, sensor);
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
    noValue.show(state, reading);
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

const SERIES_COLOURS = 8;

export function createSignalPanel(channels, trail) {
  const colourOf = (index) => `series-${index % SERIES_COLOURS}`;
  const plot = h("div", { class: "chart", role: "img", "aria-label": "Raw channels, lately" });
  const series = channels.map((_, index) => line(colourOf(index), { width: 1.25 }));
  const chart = createLiveChart(plot, { series });
  const keys = channels.map((name, index) =>
    h("bdi", { class: "key", style: `--key: var(--${colourOf(index)})` }, name),
  );
  const counters = liveFacts({
    "Sample rate": (link) =>
      quantity(link.state === "streaming" ? link.measured_rate_hz : null, " Hz", 1),
    "Lost samples": (link) => quantity(link.lost_samples),
    "Bad frames": (link) => quantity(link.bad_frames),
    Reconnects: (link) => quantity(link.reconnects),
  });
  const element = h(
    "details",
    { class: "raw-signal" },
    h("summary", {}, "Raw signal and link"),
    h("p", { class: "keys" }, keys),
    plot,
    counters.element,
  );

  function draw(now) {
    if (!element.open) return;
    chart.setData([
      trail.points.map(({ time }) => time - now),
      ...channels.map((_, index) => trail.points.map(({ values }) => values?.[index] ?? null)),
    ]);
  }

  return { element, draw, showLink: counters.show, destroy: () => chart.destroy() };
}

/** What stands in a value's place when there is none. */
function createNoValue() {
  const [heading, advice] = [h("strong"), h("span")];
  const element = h("p", { class: "no-value", role: "status" }, heading, advice);

  let untaught = "not_taught";

  function showModel({ kind, teachers }, { wearer }) {
    const needsName = !wearer && teachers.some((each) => each.wearer);
    untaught = needsName ? "whose" : kind === "angle" ? "not_measured" : "not_taught";
  }

  function show(state, reading) {
    const isUntaught = state === "not_taught";
    const [title, remedy] = NO_VALUE[isUntaught ? untaught : state] ?? ["", ""];
    const reason = !isUntaught && state === reading?.state && reading.reason;
    element.hidden = state === "ok";
    setText(heading, title);
    setText(advice, reason ? capitalised(withoutCommands(reason)) : remedy);
  }

  return { element, show, showModel };
}
