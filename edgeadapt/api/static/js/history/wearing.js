// One wearing: its figures, its chart, its activities, and its calibrations and markers.

import { get, poll, send } from "../api.js";
import { choices, field, hint, openForm, toast } from "../dialogs.js";
import { button, fact, h, redraw, setChildren, setText } from "../dom.js";
import { askForWearer, wearerField, wearerIn } from "../wearer.js";
import {
  END_REASONS,
  SCALE_SOURCES,
  checkWords,
  clockTime,
  day,
  degrees,
  duration,
  percent,
  quantity,
  shortDay,
  withoutCommands,
} from "../wording.js";
import {
  askIfUnassigned,
  createLoader,
  lastList,
  outLink,
  reportLinks,
  wearingBadges,
} from "./list.js";
import { createPlots } from "./plots.js";

const FOLLOW_MS = 3000;

export function createWearingPage(id) {
  const back = h("a", { class: "back", href: lastList.hash }, "All wearings");
  const [top, summary] = [h("div", { class: "top" }), h("div")];
  const columns = h("div", { class: "columns" });
  const [loader, plots] = [createLoader(), createPlots(id)];
  const parts = [back, loader.element, top, summary, plots.element, columns];
  const element = h("div", { class: "wearing-page" }, parts);
  const load = () => loader.run(async () => show(await get(`v1/wearings/${id}`)));
  let isOpen = true;

  function show(wearing) {
    isOpen = wearing.open;
    const { wearer, likely_wearer, start, end } = wearing;
    redraw(top, [wearer, likely_wearer, start, isOpen || end], () => [
      heading(wearing, load, () => askToCut(wearing, plots.view, load)),
      askIfUnassigned(wearing, load),
    ]);
    setChildren(summary, figures(wearing));
    const lists = [
      wearing.activity_s,
      wearing.calibrations,
      wearing.markers,
      wearing.checks,
      isOpen,
    ];
    redraw(columns, lists, () => [activities(wearing), events(wearing)]);
    return plots.show(wearing);
  }

  poll(
    load,
    () => FOLLOW_MS,
    () => isOpen && element.isConnected,
  );
  return { element, destroy: plots.destroy };
}

function heading(wearing, onChanged, onCut) {
  const endDay = day(wearing.end) === day(wearing.start) ? "" : `${shortDay(wearing.end)}, `;
  const until = wearing.open ? "now" : endDay + clockTime(wearing.end);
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
      outLink("Export samples", "v1/export", { wearing: wearing.id }),
      button("Split or trim", onCut),
    ),
  );
}

/** The slider spans what the chart shows, so zooming in first makes it finer. */
function askToCut(wearing, view, onChanged) {
  const [min, max] = [Math.ceil(view.start + 1), Math.floor(view.end - 1)];
  const value = Math.min(Math.max(Math.round(view.cursor ?? (min + max) / 2), min), max);
  const slider = field("At", { name: "time", type: "range", min, max, value });
  const cuts = {
    split: {
      title: "Someone else wore it from then",
      help: "The rest becomes a wearing of their own.",
      fields: wearerField(),
    },
    start: { title: "Cut off what came before" },
    end: { title: "Cut off what came after" },
  };
  const help = "Nothing is deleted: what is cut off becomes a wearing with no wearer.";
  openForm({
    title: "Split or trim",
    fields: [slider, choices("Change", "cut", cuts, "split"), hint(help)],
    submitLabel: "Save",
    onInput({ time }) {
      setText(slider.firstChild, `At ${clockTime(time, "medium")}, ${shortDay(time)}`);
    },
    async onSubmit(values) {
      const [time, path] = [Number(values.time), `v1/wearings/${wearing.id}`];
      if (values.cut === "split")
        await send("POST", `${path}/split`, { time, ...wearerIn(values) });
      else await send("POST", `${path}/trim`, { [values.cut]: time });
      toast("Saved. The other part is among the wearings.");
      onChanged();
    },
  });
}

function figures(wearing) {
  const hasRange = wearing.flexion_min_deg != null;
  const scale = SCALE_SOURCES[wearing.scale_source];
  const caveat = `${scale ?? "Scales of several sources"}. Flexion is 0° when straight.`;
  const end = (label, name) => {
    const errorDeg = wearing[`flexion_${name}_error_deg`];
    const error = errorDeg != null && h("small", {}, ` ± ${degrees(errorDeg)}`);
    return fact(label, [degrees(wearing[`flexion_${name}_deg`]), error]);
  };
  const rangeDeg = Math.round(wearing.flexion_max_deg) - Math.round(wearing.flexion_min_deg);
  const facts = [
    hasRange && [
      [end("Least flexion", "min"), end("Greatest flexion", "max")],
      fact("Range", degrees(rangeDeg)),
      fact("Repetitions", quantity(wearing.repetitions)),
    ],
    fact("Worn for", duration(wearing.wear_s)),
    fact("Data missing", percent(wearing.missing_share)),
  ];
  return h(
    "section",
    { class: "card" },
    h("dl", { class: "facts" }, facts),
    hasRange && h("small", {}, caveat),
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

function events({ calibrations, markers, checks, end, end_reason }) {
  const entries = [
    ...calibrations.map(({ time, outcome, undone, automatic, verdict }) => ({
      time,
      text: `${automatic ? "Automatic calibration" : "Calibration"} ${undone ? "undone" : outcome}`,
      detail: withoutCommands(verdict ?? ""),
      tone: !undone && { accepted: "good", refused: "bad" }[outcome],
    })),
    ...markers.map(({ time, note }) => ({ time, text: `Marker: ${note}`, tone: "marker" })),
    ...checks.map((check) => ({ time: check.time, text: "Check", detail: checkWords(check) })),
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
