// uPlot charts that fill their element and follow the colour scheme.

import { TRAIL_S } from "./trail.js";

const FONT = `12px ${getComputedStyle(document.body).fontFamily}`;
const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** A colour of the style sheet, looked up whenever it is drawn. */
export function colour(name) {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function line(name, options = {}) {
  return { stroke: colour(name), width: 2, points: { show: false }, pxAlign: 0, ...options };
}

export function axis(options = {}) {
  return {
    font: FONT,
    stroke: colour("muted"),
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    size: 44,
    ...options,
  };
}

/** Never tighter than a healthy joint's range, so that a small range looks small. */
export const FLEXION_SCALE = {
  range: (_, low, high) => [Math.min(-5, low ?? 0), Math.max(160, high ?? 0)],
};
export const FLEXION_AXIS = axis({
  incrs: [30, 60, 90],
  space: 22,
  values: (_, ticks) => ticks.map((tick) => `${tick}°`),
});

/** `destroy` it when its element leaves the page. */
export function createChart(element, options) {
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });
  const defaults = { ...size(), legend: { show: false }, padding: [10, 14, 0, 0] };
  const chart = new uPlot(
    { ...defaults, ...options },
    options.series.map(() => []),
    element,
  );
  const resizes = new ResizeObserver(() => element.clientWidth && chart.setSize(size()));
  const repaint = () => chart.redraw();
  resizes.observe(element);
  darkScheme.addEventListener("change", repaint);
  (chart.hooks.destroy ??= []).push(() => {
    resizes.disconnect();
    darkScheme.removeEventListener("change", repaint);
  });
  return chart;
}

/** Its x values are seconds from now. */
export function createLiveChart(element, { series, bands, yScale = {}, yAxis = axis() }) {
  const values = (_, ticks) => ticks.map((tick) => (tick ? `${tick} s` : "now"));
  return createChart(element, {
    series: [{}, ...series],
    bands,
    cursor: { show: false },
    scales: { x: { time: false, range: () => [-TRAIL_S, 0] }, y: yScale },
    axes: [axis({ size: 26, incrs: [5, 10], values, grid: { show: false } }), yAxis],
  });
}
