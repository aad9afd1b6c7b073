// A wearing's flexion and activities over time. Zooming fetches finer steps, down to one bend.

import { get } from "../api.js";
import { FLEXION_AXIS, FLEXION_SCALE, axis, colour, createChart, line } from "../chart.js";
import { reporting } from "../dialogs.js";
import { button, h, setChildren, setText, svg } from "../dom.js";
import { clockTime, degrees, shortDay, timeZone } from "../wording.js";

// Each step is a bar wide enough to see, so that a lone peak is more than a hairline.
const STEP_PX = 4;
const SHORTEST_SPAN_S = 10;
const SHORTEST_DRAG_PX = 10;
/** Label, sign, the shift in spans, and the new span's share of the old. */
const MOVES = [
  ["Earlier", "←", -0.5, 1],
  ["Zoom out", "−", 0, 3],
  ["Zoom in", "+", 0, 1 / 3],
  ["Later", "→", 0.5, 1],
];

export function createPlots(wearingId) {
  const view = { start: -Infinity, end: Infinity, cursor: null };
  const readout = h("output", { class: "muted" });
  const plot = h("div", { class: "chart", role: "img", "aria-label": "Flexion over time" });
  const [lanes, markers] = [h("div", { class: "timed-lanes" }), h("div")];
  const [cursor, selection] = ["cursor", "selection"].map((name) => h("i", { class: name }));
  const surface = h("div", { class: "surface" }, markers, cursor, selection);
  const header = h("header", {}, readout, h("div", { class: "zoom" }, MOVES.map(control)));
  const plots = h("div", { class: "plots" }, lanes, plot, surface);
  const element = h("section", { class: "card", hidden: true }, header, plots);
  const chart = createFlexionChart(plot, view);
  const shareOf = (time) => (time - view.start) / (view.end - view.start);
  const timeAt = (share) => view.start + share * (view.end - view.start);
  let wearing, steps, latestRequest;

  /** A view that reached the end of an open wearing goes on reaching it. */
  function show(latest) {
    const wasAtEnd = !wearing || view.end >= wearing.end;
    const wasWhole = wasAtEnd && (!wearing || view.start <= wearing.start);
    const spanS = wasWhole ? Infinity : view.end - view.start;
    wearing = latest;
    element.hidden = !(wearing.end > wearing.start);
    if (element.hidden) return null;
    moveTo(wasAtEnd ? wearing.end : view.start, spanS);
    return fetchSteps();
  }

  function moveTo(start, wantedS) {
    const spanS = Math.min(Math.max(wantedS, SHORTEST_SPAN_S), wearing.end - wearing.start);
    const isAtEnd = start + spanS >= wearing.end;
    view.start = Math.max(isAtEnd ? wearing.end - spanS : start, wearing.start);
    view.end = isAtEnd ? wearing.end : view.start + spanS;
    if (steps) draw();
  }

  async function fetchSteps() {
    const { start, end } = view;
    const points = Math.ceil(surface.clientWidth / STEP_PX) || 1;
    const request = (latestRequest = get("v1/history", { wearing: wearingId, start, end, points }));
    const answer = await request;
    if (request !== latestRequest) return;
    steps = answer;
    draw();
  }

  function draw() {
    const { time, flexion_min_deg, flexion_max_deg, flexion_mean_deg } = steps;
    plots.classList.toggle("has-angles", wearing.uncertainty_deg != null);
    chart.setData([time, flexion_min_deg, flexion_max_deg, flexion_mean_deg]);
    setChildren(
      lanes,
      Object.keys(wearing.activity_s).map((name) => lane(name, steps, shareOf)),
    );
    const shares = wearing.markers.map((marker) => shareOf(marker.time));
    setChildren(
      markers,
      shares.map((at) => h("i", { class: "marker", style: `left: ${100 * at}%` })),
    );
    pointAt(view.cursor);
  }

  function pointAt(time) {
    const index = time == null ? -1 : (steps?.time.findLastIndex((start) => start <= time) ?? -1);
    view.cursor = time;
    cursor.hidden = index < 0;
    cursor.style.left = `${100 * shareOf(time)}%`;
    setText(
      readout,
      index < 0 ? "Point at the chart for values. Drag or pinch to zoom." : valuesAt(steps, index),
    );
  }

  function control([label, sign, shift, share]) {
    const element = button(sign, () => {
      const spanS = view.end - view.start;
      moveTo(timeAt(0.5 + shift - share / 2), share * spanS);
      reporting(fetchSteps);
    });
    return Object.assign(element, { ariaLabel: label, title: label });
  }

  listenForGestures(surface, selection, {
    timeAt,
    onPoint: pointAt,
    onMove: moveTo,
    onEnd: () => reporting(fetchSteps),
  });
  return { element, view, show, destroy: () => chart.destroy() };
}

function valuesAt(steps, index) {
  const [time, activity] = [steps.time[index], steps.activity[index]];
  const [low, mean, high] = ["min", "mean", "max"].map(
    (name) => steps[`flexion_${name}_deg`][index],
  );
  const flexion = mean != null && `${degrees(low)} to ${degrees(high)}, mean ${degrees(mean)}`;
  const values = [flexion, activity].filter(Boolean).join(" · ") || "no value";
  return `${shortDay(time)}, ${clockTime(time, "medium")} · ${values}`;
}

/** One pointer reads values. Dragging a mouse selects a span, and two fingers pinch and slide. */
function listenForGestures(surface, selection, { timeAt, onPoint, onMove, onEnd }) {
  const pressed = new Map();
  const shareAt = ({ clientX }) =>
    (clientX - surface.getBoundingClientRect().left) / surface.clientWidth;

  surface.onpointerdown = (event) => {
    const share = shareAt(event);
    surface.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, { from: share, share, time: timeAt(share) });
    onPoint(timeAt(share));
  };
  surface.onpointermove = (event) => {
    const pointer = pressed.get(event.pointerId);
    if (pointer) pointer.share = shareAt(event);
    if (pressed.size === 2) {
      const [a, b] = pressed.values();
      const spanS = (b.time - a.time) / (b.share - a.share);
      if (spanS > 0 && Number.isFinite(spanS)) onMove(a.time - a.share * spanS, spanS);
      return;
    }
    onPoint((pointer && (pointer.time = timeAt(pointer.share))) ?? timeAt(shareAt(event)));
    if (!pointer || event.pointerType !== "mouse") return;
    const [left, right] = [pointer.from, pointer.share].sort((a, b) => a - b);
    selection.style.cssText = `left: ${100 * left}%; width: ${100 * (right - left)}%`;
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    const pointer = pressed.get(event.pointerId);
    const isSelection = pointer && selection.offsetWidth >= SHORTEST_DRAG_PX;
    if (isSelection) {
      const [start, end] = [pointer.from, pointer.share].map(timeAt).sort((a, b) => a - b);
      onMove(start, end - start);
    }
    if (isSelection || pressed.size === 2) onEnd();
    pressed.delete(event.pointerId);
    selection.style.cssText = "";
  };
}

function createFlexionChart(element, view) {
  const unseen = line("accent", { width: 0 });
  return createChart(element, {
    series: [{}, unseen, unseen, line("ink", { width: 1 })],
    scales: {
      x: { range: () => [view.start, view.end].map((time) => (isFinite(time) ? time : null)) },
      y: FLEXION_SCALE,
    },
    axes: [axis({ size: 42, space: 76, values: timeLabels, grid: { show: false } }), FLEXION_AXIS],
    tzDate: (time) => uPlot.tzDate(new Date(1000 * time), timeZone()),
    cursor: { show: false },
    hooks: { drawAxes: [drawSpans] },
  });
}

/** The first label has its date under it, and so has the first of each new day. */
function timeLabels(_chart, ticks, _axis, _space, stepS) {
  const dates = ticks.map(shortDay);
  return ticks.map((time, index) => {
    const date = dates[index] === dates[index - 1] ? "" : `\n${dates[index]}`;
    return clockTime(time, stepS < 60 ? "medium" : "short") + date;
  });
}

/** A bar from the least to the greatest flexion of each step. */
function drawSpans(chart) {
  const { ctx, bbox } = chart;
  const [times, lows, highs] = chart.data;
  const [x, y] = ["x", "y"].map((scale) => (value) => chart.valToPos(value, scale, true));
  const widthPx = x(times[1]) - x(times[0]);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.fillStyle = colour("span")();
  times.forEach((time, index) => {
    if (lows[index] == null) return;
    const top = y(highs[index]) - 1;
    ctx.fillRect(x(time) - widthPx / 2, top, widthPx + 1, y(lows[index]) - top + 1);
  });
  ctx.restore();
}

/** The name has a line to itself, so it is never cut short. */
function lane(name, { time, activity }, shareOf) {
  const width = shareOf(time[1]) - shareOf(time[0]) || 1;
  const strokes = time.map((start, at) =>
    activity[at] === name ? `M${shareOf(start)} .5h${width}` : "",
  );
  const box = { viewBox: "0 0 1 1", preserveAspectRatio: "none" };
  return [h("bdi", {}, name), svg("svg", box, svg("path", { d: strokes.join("") }))];
}
