// Numbers, times and the API's states, in words. A value that is not known is a dash.

/** Why there is no value: a heading, and what to do about it. */
export const NO_VALUE = {
  offline: ["No connection", "Nothing here is live until the daemon answers."],
  silent: ["No signal", "Check that the sensor is switched on and near."],
  wrong_rate: ["Wrong rate", "The sensor does not send at the rate in its config."],
  not_worn: ["Taken off", "Once it is back on, keep moving or press Calibrate."],
  not_taught: ["Not taught yet", "Press Teach and show it your activities."],
  uncalibrated: ["Not calibrated", "Keep moving, or press Calibrate."],
  calibrating: ["Calibrating", "Learning how the sensor sits."],
  unreliable: ["No reliable value", "If this lasts, check the fit and calibrate again."],
};

export const SCALE_SOURCES = {
  inferred: "Scale inferred from the bends",
  stated: "Scale from a stated range",
  posed: "Scale from held poses",
};

export const END_REASONS = {
  removed: "the sensor was taken off",
  moved: "the sensor moved",
  silence: "the sensor fell silent",
  wearer_changed: "the wearer changed",
  restart: "the daemon was restarted",
  erased: "the wearer was erased",
};

export const OUTCOMES = { accepted: "Accepted", refused: "Refused", cancelled: "Cancelled" };

export const UNKNOWN = "–";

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
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return `${Math.floor(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function clockTime(time, timeStyle = "short") {
  return new Date(1000 * time).toLocaleTimeString(undefined, { timeStyle });
}

export function day(time) {
  return new Date(1000 * time).toLocaleDateString(undefined, { dateStyle: "full" });
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Such as "Left knee". */
export function jointName({ joint, side }) {
  return capitalised([side, joint.name].filter(Boolean).join(" "));
}
