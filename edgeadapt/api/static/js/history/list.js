// Past wearings, by day, for everyone or for one wearer, with their reports and exports.

import { address, get } from "../api.js";
import { field } from "../dialogs.js";
import { button, h, notice, redraw, setChildren, simulatedBadge } from "../dom.js";
import { askForPlan, whoseNotice } from "../wearer.js";
import {
  capitalised,
  chooseTimeZone,
  clockTime,
  count,
  day,
  degrees,
  duration,
  timeZone,
} from "../wording.js";

const PAGE_SIZE = 30;
const BAR_END_DEG = 150;
const RELOAD_MS = 2000;

/** The list as it was last left, so that coming back to it finds the same place. */
export const lastList = { hash: "#history", rowCount: PAGE_SIZE, scrollY: 0 };

export function createWearingList(query) {
  const wearer = query.get("wearer");
  if (location.hash !== lastList.hash) {
    Object.assign(lastList, { hash: location.hash, rowCount: PAGE_SIZE, scrollY: 0 });
  }
  const filter = h("select", { "aria-label": "Wearer" });
  const plan = wearer && button("Plan", () => askForPlan(wearer));
  const heading = h("header", { class: "page-heading" }, h("h1", {}, "Wearings"), filter, plan);
  const days = h("div", { class: "days" });
  const older = button("Show older", () => loader.run(() => loadUpTo(wearings.length + PAGE_SIZE)));
  const loader = createLoader();
  const reload = () => loader.run(() => loadUpTo(lastList.rowCount, []));
  const element = h(
    "div",
    { class: "wearing-list" },
    [heading, reportCard(query, reload)],
    [days, loader.element, older],
  );
  let wearings = [];

  async function loadUpTo(rowCount, found = wearings) {
    let hasMore = true;
    while (hasMore && found.length < rowCount) {
      const page = await get("v1/wearings", { wearer, limit: PAGE_SIZE, before: found.at(-1)?.id });
      [found, hasMore] = [[...found, ...page], page.length === PAGE_SIZE];
    }
    [wearings, lastList.rowCount, older.hidden] = [found, rowCount, !hasMore];
    const none = h("p", { class: "card muted" }, "No wearings yet. A calibration starts one.");
    setChildren(days, wearings.length ? byDay(wearings, reload) : none);
  }

  older.hidden = true;
  filter.onchange = () => {
    location.hash = address("#history", { ...Object.fromEntries(query), wearer: filter.value });
  };
  loader.run(async () => {
    const [wearers] = await Promise.all([get("v1/wearers"), loadUpTo(lastList.rowCount)]);
    const options = wearers.map(({ wearer: name }) =>
      h("option", { value: name, selected: name === wearer }, name),
    );
    setChildren(filter, h("option", { value: "" }, "All wearers"), options);
    if (element.isConnected) scrollTo(0, lastList.scrollY);
  });
  return { element, destroy: () => (lastList.scrollY = scrollY) };
}

/** Its element says why a load failed. One with no answer is tried again while on show. */
export function createLoader() {
  const element = h("div", { role: "alert", class: "load-problem" });
  let timer;

  async function run(load) {
    clearTimeout(timer);
    try {
      await load();
      redraw(element, null, () => null);
    } catch (error) {
      const again = button("Try again", () => run(load));
      redraw(element, error.message, () => notice("bad", error.message, again));
      if (!error.status) timer = setTimeout(() => element.isConnected && run(load), RELOAD_MS);
    }
  }

  return { element, run };
}

function reportCard(query, onZoneChosen) {
  const wearer = query.get("wearer");
  const date = (label, name) => field(label, { name, type: "date", value: query.get(name) });
  const zones = [...new Set([timeZone(), "UTC", ...Intl.supportedValuesOf("timeZone")])];
  const options = zones.map((value) => h("option", { value }, value.replaceAll("_", " ")));
  const actions = h("div", { class: "actions" });
  const fields = [date("Report from", "start"), date("Report to", "end")];
  const zone = field("Time zone", { name: "timezone" }, options);
  const form = h("form", { class: "card report", "aria-label": "Report" }, fields, zone, actions);

  function showLinks() {
    const { start, end } = Object.fromEntries(new FormData(form));
    const archive = wearer && outLink("Export all their data", "v1/wearers/export", { wearer });
    setChildren(actions, reportLinks({ wearer, start, end }), archive);
    return { wearer, start, end };
  }

  form.onchange = ({ target }) => {
    if (target === zone.control) {
      chooseTimeZone(target.value);
      onZoneChosen();
    }
    const chosen = showLinks();
    for (const name of ["start", "end"]) query.set(name, chosen[name]);
    history.replaceState(null, "", (lastList.hash = address("#history", chosen)));
  };
  showLinks();
  return form;
}

/** `scope` holds a wearer or a wearing, and perhaps dates. With none, it is of everything. */
export function reportLinks(scope) {
  return [
    outLink("Open report", "v1/report", scope, "primary"),
    outLink("Report as CSV", "v1/report", { ...scope, format: "csv" }),
  ];
}

/** In a new tab, not as a `download`, so that a refusal shows its reason. */
export function outLink(label, path, parameters, style = "") {
  const href = address(path, { ...parameters, timezone: timeZone() });
  return h("a", { class: `button ${style}`, href, target: "_blank" }, label);
}

export function wearingBadges({ simulated, open, clock, joint, side }) {
  return [
    side && joint && h("span", { class: "badge" }, capitalised(`${side} ${joint}`)),
    simulated && simulatedBadge(),
    open && h("span", { class: "badge open" }, "Being worn"),
    clock === "unset" && h("span", { class: "badge warn" }, "Clock was not set"),
    clock === "corrected" && h("span", { class: "badge" }, "Time corrected"),
  ];
}

function flexionSpan({ flexion_min_deg, flexion_max_deg }) {
  return `${degrees(flexion_min_deg)} to ${degrees(flexion_max_deg)}`;
}

export function askIfUnassigned(wearing, onSaved) {
  const { wearer, likely_wearer } = wearing;
  if (wearer || !likely_wearer) return null;
  return whoseNotice("Whose time is this?", wearing, [likely_wearer], onSaved);
}

function byDay(wearings, onChanged) {
  const rows = new Map();
  for (const wearing of wearings) {
    const date = day(wearing.start);
    rows.set(date, [...(rows.get(date) ?? []), row(wearing), askIfUnassigned(wearing, onChanged)]);
  }
  return [...rows].map(([date, links]) => [h("h2", {}, date), h("div", { class: "card" }, links)]);
}

function row(wearing) {
  const pair = (main, detail) => h("div", {}, h("b", {}, main), h("small", {}, detail));
  return h(
    "a",
    { class: "wearing", href: address("#history", { wearing: wearing.id }) },
    pair(clockTime(wearing.start), duration(wearing.wear_s)),
    pair(h("bdi", {}, wearing.wearer ?? "No wearer"), h("bdi", {}, wearing.sensor)),
    h("div", { class: "badges" }, wearingBadges(wearing)),
    wearing.flexion_min_deg == null ? activities(wearing) : range(wearing),
  );
}

function range(wearing) {
  const [from, to] = [wearing.flexion_min_deg, wearing.flexion_max_deg].map(
    (angleDeg) => `${(100 * angleDeg) / BAR_END_DEG}%`,
  );
  const source = wearing.scale_source === "inferred" ? "guessed" : wearing.scale_source;
  const details = [source, count(wearing.repetitions, "repetition")].filter(Boolean);
  return h(
    "div",
    { class: "summary" },
    h("span", {}, h("b", {}, flexionSpan(wearing)), " ", h("small", {}, details.join(" · "))),
    h("div", { class: "bar", style: `--from: ${from}; --to: ${to}` }),
  );
}

function activities(wearing) {
  const longest = Object.entries(wearing.activity_s)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3);
  const parts = longest.map(([name, seconds]) => [h("bdi", {}, name), ` ${duration(seconds)}`]);
  const listed = parts.map((part, index) => [index > 0 && " · ", part]);
  return h("small", { class: "summary" }, listed.length ? listed : "No bends or activities");
}
