// The API's states, in the wearer's words.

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
