// A wearing's flexion and activities over time. Zooming fetches finer steps, down to one bend.

import { get } from "../api.js";
import { FLEXION_AXIS, FLEXION_SCALE, axis, colour, createChart, line } from "../chart.js";
import { reporting } from "../dialogs.js";
import { button, h } from "../dom.js";
import { clockTime } from "../wording.js";

const POINTS = 600;
const SHORTEST_SPAN_S = 10;
const LANE_PX = 26;
const LANE_LABEL_CHARS = 8;
const LANE_AXIS_PX = 70;
/** Label, sign, the shift in spans, and the new span's share of the old. */
const MOVES = [
  ["Earlier", "←", -0.5, 1],
  ["Zoom out", "−", 0, 3],
  ["Zoom in", "+", 0, 1 / 3],
  ["Later", "→", 0.5, 1],
];

export function createWearingChart(wearing) {
  const activities = Object.keys(wearing.activity_s);
  const hasAngles = wearing.flexion_min_deg != null;
  const view = { start: wearing.start, end: wearing.end };
  const shared = (yAxis, draw = []) => ({
    axes: [timeAxis(), { ...yAxis, size: activities.length ? LANE_AXIS_PX : yAxis.size }],
    cursor: { y: false, points: { show: false }, drag: { setScale: false } },
    hooks: {
      setSelect: [zoomToSelection],
      draw: [...draw, (chart) => drawMarkers(chart, wearing.markers)],
    },
  });
  const xScale = { range: () => [view.start, view.end] };
  const plots = [
    hasAngles && createFlexionPlot(xScale, shared),
    activities.length > 0 && createActivityPlot(xScale, shared, activities),
  ].filter(Boolean);
  let latestRequest;

  function show(middle, wantedS) {
    const spanS = Math.min(Math.max(wantedS, SHORTEST_SPAN_S), wearing.end - wearing.start);
    view.start = Math.min(Math.max(middle - spanS / 2, wearing.start), wearing.end - spanS);
    view.end = view.start + spanS;
    reporting(async () => {
      const request = get("v1/history", { wearing: wearing.id, ...view, points: POINTS });
      latestRequest = request;
      const history = await request;
      if (request !== latestRequest) return;
      for (const { chart, dataOf } of plots) chart.setData(dataOf(history));
    });
  }

  function zoomToSelection(chart) {
    const { left, width } = chart.select;
    if (!width) return;
    const [from, to] = [left, left + width].map((x) => chart.posToVal(x, "x"));
    chart.setSelect({ left: 0, width: 0 }, false);
    show((from + to) / 2, to - from);
  }

  function control([label, sign, shift, share]) {
    const element = button(sign, () => {
      const spanS = view.end - view.start;
      show(view.start + (0.5 + shift) * spanS, share * spanS);
    });
    return Object.assign(element, { ariaLabel: label, title: label });
  }

  if (!plots.length) return null;
  const keys = [
    hasAngles && h("span", { class: "key estimate" }, "Mean flexion"),
    hasAngles && h("span", { class: "key band" }, "Least to greatest"),
    wearing.markers.length > 0 && h("span", { class: "key marker" }, "Marker"),
  ];
  const zoom = h("div", { class: "zoom" }, MOVES.map(control));
  const header = h("header", {}, h("p", { class: "keys" }, keys), zoom);
  show(wearing.start, Infinity);
  return {
    element: h(
      "section",
      { class: "card" },
      header,
      plots.map((plot) => plot.element),
    ),
    destroy: () => plots.forEach((plot) => plot.chart.destroy()),
  };
}

function timeAxis() {
  const values = (_chart, ticks, _axis, _space, stepS) =>
    ticks.map((time) => clockTime(time, stepS < 60 ? "medium" : "short"));
  return axis({ size: 28, space: 84, values, grid: { show: false } });
}

function createFlexionPlot(xScale, shared) {
  const element = h("div", { class: "chart", role: "img", "aria-label": "Flexion over time" });
  const edge = line("accent", { width: 0 });
  const chart = createChart(element, {
    series: [{}, edge, edge, line("accent", { width: 1.5 })],
    bands: [{ series: [1, 2], fill: colour("accent-veil") }],
    scales: { x: xScale, y: FLEXION_SCALE },
    ...shared(FLEXION_AXIS),
  });
  const dataOf = (history) =>
    ["time", "flexion_max_deg", "flexion_min_deg", "flexion_mean_deg"].map((key) => history[key]);
  return { element, chart, dataOf };
}

function createActivityPlot(xScale, shared, names) {
  const style = `height: ${(names.length + 1.5) * LANE_PX}px`;
  const element = h("div", {
    class: "chart",
    role: "img",
    "aria-label": "Activity over time",
    style,
  });
  const yAxis = axis({ splits: () => [...names.keys()], values: () => names.map(shortened) });
  const chart = createChart(element, {
    series: [{}, line("accent", { width: 0 })],
    scales: { x: xScale, y: { dir: -1, range: () => [-0.5, names.length - 0.5] } },
    ...shared(yAxis, [drawLanes]),
  });
  const laneOf = (name) => (names.includes(name) ? names.indexOf(name) : null);
  return { element, chart, dataOf: ({ time, activity }) => [time, activity.map(laneOf)] };
}

function shortened(name) {
  const letters = [...name];
  return letters.length > LANE_LABEL_CHARS
    ? `${letters.slice(0, LANE_LABEL_CHARS - 1).join("")}…`
    : name;
}

function drawLanes(chart) {
  const [times, lanes] = chart.data;
  const stepS = times[1] - times[0];
  const boxes = times.flatMap((time, index) =>
    lanes[index] == null ? [] : [[time, time + stepS, lanes[index] - 0.3, lanes[index] + 0.3]],
  );
  fillBoxes(chart, "accent", boxes);
}

function drawMarkers(chart, markers) {
  const { min, max } = chart.scales.y;
  fillBoxes(
    chart,
    "simulated",
    markers.map(({ time }) => [time, time, min, max]),
    2,
  );
}

/** Each box is two times and two y values. */
function fillBoxes(chart, colourName, boxes, extraWidthPx = 1) {
  const { ctx, bbox } = chart;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.fillStyle = colour(colourName)();
  for (const box of boxes) {
    const [left, right, from, to] = box.map((value, at) => chart.valToPos(value, "xxyy"[at], true));
    ctx.fillRect(left, from, right - left + extraWidthPx * devicePixelRatio, to - from);
  }
  ctx.restore();
}
