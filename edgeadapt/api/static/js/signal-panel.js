// A sensor's raw channels and its link's counters, folded away until they are asked for.

import { createLiveChart, line } from "./chart.js";
import { h, liveFacts } from "./dom.js";
import { quantity } from "./format.js";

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
    "Sample rate": (link) => quantity(link.measured_rate_hz, " Hz", 1),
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
