// One wearing: its figures, its chart, its activities, and its calibrations and markers.

import { address, get } from "../api.js";
import { button, fact, h, setChildren } from "../dom.js";
import { askForWearer } from "../wearer.js";
import {
  END_REASONS,
  SCALE_SOURCES,
  clockTime,
  day,
  degrees,
  duration,
  percent,
  quantity,
} from "../wording.js";
import { downloadLink, flexionSpan, reportLinks, wearingBadges } from "./list.js";
import { createWearingChart } from "./plots.js";

export function createWearingPage(id) {
  const back = h("a", { class: "back", href: "#history" }, "All wearings");
  const element = h("div", { class: "wearing-page" }, back);
  let chart;

  async function load() {
    try {
      const wearing = await get(`v1/wearings/${id}`);
      if (!element.isConnected) return;
      chart?.destroy();
      chart = createWearingChart(wearing);
      const columns = h("div", { class: "columns" }, activities(wearing), events(wearing));
      setChildren(element, back, heading(wearing, load), figures(wearing), chart?.element, columns);
    } catch (error) {
      setChildren(element, back, h("p", { class: "notice bad" }, error.message));
    }
  }

  load();
  return { element, destroy: () => chart?.destroy() };
}

function heading(wearing, onChanged) {
  const until = wearing.open ? "now" : clockTime(wearing.end);
  const where = [h("bdi", {}, wearing.sensor), ` · ${clockTime(wearing.start)} to ${until}`];
  return h(
    "header",
    { class: "page-heading" },
    h("div", {}, h("h1", {}, day(wearing.start)), h("p", { class: "muted" }, where)),
    wearingBadges(wearing),
    button(wearing.wearer ?? "Choose wearer", () => askForWearer(wearing, onChanged), "wearer"),
    h(
      "div",
      { class: "actions" },
      reportLinks({ wearing: wearing.id }),
      downloadLink("Export samples", address("v1/export", { wearing: wearing.id })),
    ),
  );
}

function figures(wearing) {
  const hasAngles = wearing.flexion_min_deg != null;
  const scale = SCALE_SOURCES[wearing.scale_source];
  const caveat = `${scale ?? "Scales of several sources"}. Flexion is 0° when straight.`;
  const facts = [
    hasAngles && [
      fact("Flexion", flexionSpan(wearing)),
      fact("Range", degrees(wearing.flexion_range_deg)),
      fact("Uncertainty", `± ${degrees(wearing.uncertainty_deg)}`),
      fact("Repetitions", quantity(wearing.repetitions)),
    ],
    fact("Worn for", duration(wearing.wear_s)),
    fact("Data missing", percent(wearing.missing_share)),
  ];
  return h(
    "section",
    { class: "card" },
    h("dl", { class: "facts" }, facts),
    hasAngles && h("small", {}, caveat),
  );
}

function activities(wearing) {
  const times = Object.entries(wearing.activity_s).sort((a, b) => b[1] - a[1]);
  if (!times.length) return null;
  const rows = times.map(([name, seconds]) => [
    h("bdi", {}, name),
    h("div", { class: "bar", style: `--to: ${(100 * seconds) / times[0][1]}%` }),
    h("small", {}, duration(seconds)),
  ]);
  const table = h("div", { class: "activity-times" }, rows);
  return h("section", { class: "card" }, h("h2", {}, "Time in each activity"), table);
}

function events({ calibrations, markers, end, end_reason }) {
  const entries = [
    ...calibrations.map(({ time, outcome, undone, automatic, verdict }) => ({
      time,
      text: `${automatic ? "Automatic calibration" : "Calibration"} ${undone ? "undone" : outcome}`,
      detail: verdict,
      tone: !undone && { accepted: "good", refused: "bad" }[outcome],
    })),
    ...markers.map(({ time, note }) => ({ time, text: `Marker: ${note}`, tone: "marker" })),
  ].sort((a, b) => a.time - b.time);
  if (end_reason)
    entries.push({ time: end, text: `Ended: ${END_REASONS[end_reason] ?? end_reason}` });
  const items = entries.map(({ time, text, detail, tone }) => {
    const small = [clockTime(time, "medium"), detail].filter(Boolean).join(" · ");
    return h("li", { "data-tone": tone }, h("span", {}, text), h("small", {}, small));
  });
  const list = h("ol", { class: "timeline" }, items);
  return h("section", { class: "card" }, h("h2", {}, "Calibrations and markers"), list);
}
