// Numbers, times and the API's states, in words. A value that is not known is a dash.

const UNKNOWN = "–";
const ZONE_KEY = "edgeadapt.timezone";

/** Why there is no value: a heading, and what to do if the reading gives no reason. */
export const NO_VALUE = {
  offline: ["No connection", "Nothing here is live until the daemon answers."],
  stale: ["Waiting", "No new reading has reached this page."],
  silent: ["No signal", "Check that the sensor is switched on and near."],
  wrong_rate: ["Wrong rate", "The sensor does not send at the rate in its config."],
  not_worn: ["Not being worn", "Once it is back on, keep moving or press Calibrate."],
  not_taught: ["Not taught yet", "Press Teach and show it your activities."],
  not_measured: ["Not measured yet", "Press Calibrate, and measure a few bends."],
  whose: ["Waiting for a name", "Say who is wearing it, and what they taught it will be used."],
  uncalibrated: ["Not calibrated", "Keep moving, or press Calibrate."],
  calibrating: ["Calibrating", "Learning how the sensor sits."],
  unreliable: ["No reliable value", "If this lasts, check the fit and calibrate again."],
};

export const SCALE_SOURCES = {
  measured: "Scale measured in this wearing",
  stated: "Scale from a stated range",
  posed: "Scale from held poses",
  remembered: "Scale remembered from earlier wearings",
  inferred: "Scale guessed from the bends, not measured",
};

export const END_REASONS = {
  removed: "the sensor was taken off",
  moved: "the sensor moved",
  silence: "the sensor fell silent",
  wearer_changed: "the wearer changed",
  restart: "the daemon was restarted",
  erased: "the wearer was erased",
  split: "it was split or trimmed",
};

export const OUTCOMES = { accepted: "Accepted", refused: "Refused", cancelled: "Cancelled" };

/** The daemon's message, less any sentence that is meant for a terminal. */
export function withoutCommands(text) {
  const sentences = text.replace(/\s*On the command line:.*/s, "").match(/.+?(\. |$)/gs) ?? [];
  const kept = sentences.filter((each, index) => !index || !/\s--\w|`edgeadapt /.test(each));
  return kept.join("").replaceAll("`", "").trim();
}

export function quantity(value, unit = "", digits = 0) {
  if (value == null) return UNKNOWN;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const rounded = Number(value.toFixed(digits)) || 0; // Never "-0".
  return rounded.toLocaleString(undefined, options) + unit;
}

export const degrees = (value) => quantity(value, "°");
export const percent = (share) => quantity(share == null ? null : 100 * share, "%");
export const count = (number, noun) => `${quantity(number)} ${noun}${number === 1 ? "" : "s"}`;

export function megabytes(size) {
  return size >= 1024 ? quantity(size / 1024, " GB", 1) : quantity(size, " MB", size < 10 ? 1 : 0);
}

export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  const minutes = Math.round(seconds / 60);
  if (Math.round(seconds) < 60) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** For the page's times, reports and exports alike: the browser's, until another is chosen. */
export function timeZone() {
  return sessionStorage.getItem(ZONE_KEY) ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
}

export function chooseTimeZone(name) {
  sessionStorage.setItem(ZONE_KEY, name);
}

export const clockTime = (time, timeStyle = "short") => formatted(time, { timeStyle });
export const day = (time) => formatted(time, { dateStyle: "full" });
export const shortDay = (time) => formatted(time, { day: "numeric", month: "short" });

function formatted(time, options) {
  return new Date(1000 * time).toLocaleString(undefined, { ...options, timeZone: timeZone() });
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Such as "left knee". */
export function jointName({ joint, side }) {
  return [side, joint.name].filter(Boolean).join(" ");
}

export function targetWords({ low_deg, high_deg, hold_s }) {
  const hold = hold_s ? `, and hold for ${hold_s} second${hold_s === 1 ? "" : "s"}` : "";
  return `between ${degrees(low_deg)} and ${degrees(high_deg)}${hold}`;
}

export function checkWords({ flexion_deg, estimated_deg }) {
  return `The goniometer read ${degrees(flexion_deg)}, and the sensor ${degrees(estimated_deg)}`;
}
