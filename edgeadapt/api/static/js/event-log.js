// What has happened since the page was opened.

import { h } from "./dom.js";
import { clockTime } from "./format.js";
import { END_REASONS, OUTCOMES } from "./wording.js";

const MAX_ENTRIES = 8;

/** For each type of event, its text and its tone; nothing for one that is not worth a line. */
const DESCRIBE = {
  wearing: ({ state, reason }) =>
    state === "closed" && [`Wearing ended: ${END_REASONS[reason]}`, "warn"],
  calibration: ({ state, automatic }) =>
    state in OUTCOMES && [
      `${automatic ? "Automatic calibration" : "Calibration"} ${state}`,
      { accepted: "good", refused: "bad" }[state],
    ],
  undo: () => ["Calibration undone"],
  link: ({ state }) => [`Link ${state}`, state === "streaming" ? "good" : "bad"],
  channel: ({ channel, usable }) => [`Channel ${channel} ${usable ? "is back" : "failed"}`, "warn"],
  marker: ({ note }) => [`Marker: ${note}`],
};

export function createEventLog() {
  const list = h("ol", { class: "timeline" });
  const empty = h("p", { class: "muted" }, "Calibrations, wearings and markers will show here.");
  const element = h("section", { class: "card events" }, h("h2", {}, "Just now"), empty, list);

  /** Returns whether the message was such an event. */
  function add(message) {
    const [text, tone] = DESCRIBE[message.type]?.(message) || [];
    if (text) {
      const when = [h("bdi", {}, message.sensor), ` · ${clockTime(message.time, "medium")}`];
      list.prepend(h("li", { "data-tone": tone }, h("span", {}, text), h("small", {}, when)));
      list.children[MAX_ENTRIES]?.remove();
      empty.hidden = true;
    }
    return message.type in DESCRIBE;
  }

  return { element, add };
}
