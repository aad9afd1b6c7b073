// Numbers and times in words. What is not known is a dash.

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
