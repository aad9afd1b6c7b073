// Past wearings, by day, for everyone or for one wearer, with their reports and exports.

import { address, get } from "../api.js";
import { reporting } from "../dialogs.js";
import { button, h, setChildren, simulatedBadge } from "../dom.js";
import { clockTime, count, day, degrees, duration } from "../wording.js";

const PAGE_SIZE = 30;
const BAR_END_DEG = 150;

export function createWearingList(wearer) {
  const days = h("div", { class: "days" });
  const older = button("Show older", () => reporting(loadMore));
  const filter = h("select", { "aria-label": "Wearer" });
  const everything = downloadLink(
    "Export all their data",
    address("v1/wearers/export", { wearer }),
  );
  const actions = h("div", { class: "actions" }, reportLinks({ wearer }), wearer && everything);
  const heading = h("header", { class: "page-heading" }, h("h1", {}, "Wearings"), filter, actions);
  let wearings = [];

  async function loadMore() {
    older.hidden = true;
    const before = wearings.at(-1)?.id;
    const page = await get("v1/wearings", { wearer, limit: PAGE_SIZE, before });
    wearings = [...wearings, ...page];
    older.hidden = page.length < PAGE_SIZE;
    const none = h("p", { class: "card muted" }, "No wearings yet. A calibration starts one.");
    setChildren(days, wearings.length ? byDay(wearings) : none);
  }

  async function loadWearers() {
    const names = (await get("v1/wearers")).map((each) => each.wearer);
    const options = names.map((name) =>
      h("option", { value: name, selected: name === wearer }, name),
    );
    setChildren(filter, h("option", { value: "" }, "All wearers"), options);
  }

  filter.onchange = () => (location.hash = address("#history", { wearer: filter.value }));
  reporting(loadMore);
  reporting(loadWearers);
  return { element: h("div", { class: "wearing-list" }, heading, days, older) };
}

export function wearingBadges({ simulated, open, clock }) {
  return [
    simulated && simulatedBadge(),
    open && h("span", { class: "badge open" }, "Being worn"),
    clock === "unset" && h("span", { class: "badge warn" }, "Clock was not set"),
    clock === "corrected" && h("span", { class: "badge" }, "Time corrected"),
  ];
}

export function flexionSpan({ flexion_min_deg, flexion_max_deg }) {
  return `${degrees(flexion_min_deg)} to ${degrees(flexion_max_deg)}`;
}

function byDay(wearings) {
  const rows = new Map();
  for (const wearing of wearings) {
    const date = day(wearing.start);
    rows.set(date, [...(rows.get(date) ?? []), row(wearing)]);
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
  const margin = wearing.uncertainty_deg == null ? "" : ` ± ${degrees(wearing.uncertainty_deg)}`;
  const detail = `${margin} · ${count(wearing.repetitions, "repetition")}`;
  return h(
    "div",
    { class: "summary" },
    h("span", {}, h("b", {}, flexionSpan(wearing)), h("small", {}, detail)),
    h("div", { class: "bar", style: `--from: ${from}; --to: ${to}` }),
  );
}

function activities(wearing) {
  const longest = Object.entries(wearing.activity_s)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3);
  const parts = longest.map(([name, seconds]) => [h("bdi", {}, name), ` ${duration(seconds)}`]);
  return h(
    "small",
    { class: "summary" },
    parts.map((part, index) => [index > 0 && " · ", part]),
  );
}

/** `scope` holds a wearer or a wearing; with neither, the report covers everything. */
export function reportLinks(scope) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const report = (format) => address("v1/report", { ...scope, format, timezone });
  return [
    h("a", { class: "button primary", href: report("html"), target: "_blank" }, "Open report"),
    downloadLink("Report as CSV", report("csv")),
  ];
}

export function downloadLink(label, href) {
  return h("a", { class: "button", href, download: true }, label);
}
