// A wearing's flexion over time. Zooming fetches finer steps, down to the single bend.

import { get } from "./api.js";
import { FLEXION_AXIS, FLEXION_SCALE, axis, colour, createChart, line } from "./chart.js";
import { button, h } from "./dom.js";
import { clockTime } from "./format.js";
import { reporting } from "./toast.js";

const POINTS = 600;
const SHORTEST_SPAN_S = 10;

export function createWearingChart(wearing) {
  const plot = h("div", { class: "chart", role: "img", "aria-label": "Flexion in this wearing" });
  let [start, end] = [wearing.start, wearing.end];
  let latestRequest;

  function show(middle, spanS) {
    spanS = Math.min(Math.max(spanS, SHORTEST_SPAN_S), wearing.end - wearing.start);
    start = Math.min(Math.max(middle - spanS / 2, wearing.start), wearing.end - spanS);
    end = start + spanS;
    reporting(async () => {
      const request = get("v1/history", { wearing: wearing.id, start, end, points: POINTS });
      latestRequest = request;
      const { time, flexion_max_deg, flexion_min_deg, flexion_mean_deg } = await request;
      if (request !== latestRequest) return;
      chart.setData([time, flexion_max_deg, flexion_min_deg, flexion_mean_deg]);
    });
  }

  function zoomToSelection({ select }) {
    if (!select.width) return;
    const [from, to] = [select.left, select.left + select.width].map((x) => chart.posToVal(x, "x"));
    chart.setSelect({ left: 0, width: 0 }, false);
    show((from + to) / 2, to - from);
  }

  const edge = line("accent", { width: 0 });
  const times = (_, ticks, __, ___, stepS) =>
    ticks.map((time) => clockTime(time, stepS < 60 ? "medium" : "short"));
  const chart = createChart(plot, {
    series: [{}, edge, edge, line("accent", { width: 1.5 })],
    bands: [{ series: [1, 2], fill: colour("accent-veil") }],
    scales: { x: { range: () => [start, end] }, y: FLEXION_SCALE },
    axes: [axis({ size: 28, space: 100, values: times, grid: { show: false } }), FLEXION_AXIS],
    cursor: { y: false, points: { show: false }, drag: { setScale: false } },
    hooks: { setSelect: [zoomToSelection], draw: [() => drawMarkers(chart, wearing.markers)] },
  });

  const move = (label, sign, shift, scale) => {
    const control = button(sign, () => show(start + (0.5 + shift) * (end - start), scale * (end - start)));
    control.ariaLabel = control.title = label;
    return control;
  };
  const controls = [
    move("Earlier", "←", -0.5, 1),
    move("Zoom out", "−", 0, 3),
    move("Zoom in", "+", 0, 1 / 3),
    move("Later", "→", 0.5, 1),
  ];
  const keys = [
    h("span", { class: "key estimate" }, "Mean flexion"),
    h("span", { class: "key band" }, "Least to greatest"),
    wearing.markers.length > 0 && h("span", { class: "key marker" }, "Marker"),
  ];
  const header = h("header", {}, h("p", { class: "keys" }, keys), h("div", { class: "zoom" }, controls));
  show(start, Infinity);
  return { element: h("section", { class: "card" }, header, plot), destroy: () => chart.destroy() };
}

function drawMarkers(chart, markers) {
  const { left, top, width, height } = chart.bbox;
  chart.ctx.save();
  chart.ctx.fillStyle = colour("simulated")();
  for (const { time } of markers) {
    const x = chart.valToPos(time, "x", true);
    if (x >= left && x <= left + width) chart.ctx.fillRect(x, top, 2 * devicePixelRatio, height);
  }
  chart.ctx.restore();
}
