// Requests to the daemon, and its live stream. Addresses are relative, so the pages also work
// behind a proxy's prefix.

import { withoutCommands } from "./wording.js";

const TIMEOUT_MS = 15_000;
const STREAM_RATE_HZ = 25;
// Even a silent sensor gets a reading each second.
const QUIET_MS = 3000;
const RETRY_MS = 1000;
const MAX_LAG_S = 2;
const CLOCK_DRIFT_S = 0.0002;

/** Parameters that are null or empty are left out. */
export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(path, parameters) {
  return send("GET", address(path, parameters));
}

/** If the daemon refuses, the error has its `status` and what was wrong with any `fields`. */
export async function send(method, path, body) {
  const response = await fetch(path, {
    method,
    headers: body ? { "content-type": "application/json" } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error(whyUnreachable());
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 413) throw new Error("That is too long to send. Shorten it.");
  // A proxy's own refusal has no detail.
  if (!answer?.detail) throw new Error(whyUnreachable());
  const reason =
    response.status === 401
      ? "This browser's token is no longer accepted. Reload the page."
      : withoutCommands(answer.detail);
  throw Object.assign(new Error(reason), { status: response.status, fields: answer.fields });
}

export function whyUnreachable() {
  return navigator.onLine
    ? "No answer from the daemon. Check that it is on, and on this network."
    : "This device is offline. Check its Wi-Fi.";
}

/** The server has put the token in a cookie; it must not stay in bookmarks or on screen. */
export function hideToken() {
  const url = new URL(location);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Calls `refresh` while the page is in view. Returns a function that calls it early. */
export function poll(refresh, intervalMs, isWanted = () => true) {
  let wake;
  (async () => {
    do {
      const woken = new Promise((resolve) => (wake = resolve));
      if (!document.hidden) await refresh();
      await Promise.race([woken, sleep(intervalMs())]);
    } while (isWanted());
  })();
  return () => wake();
}

/**
 * Messages while the page is in view, and the daemon's clock as seen from here. They come as
 * server-sent events, because Safari refuses a WebSocket under a self-signed certificate.
 */
export class Stream {
  /** Null while it is not yet known. */
  isLive = null;
  #url;
  #source;
  #timer;
  #offsetS = null;
  #onMessage;
  #onChange;

  constructor(path, parameters, onMessage, onChange) {
    this.#url = address(path, { ...parameters, rate_hz: STREAM_RATE_HZ });
    this.#onMessage = onMessage;
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => this.#restart(null, 0));
    addEventListener("offline", () => this.#restart(false, 0));
    this.#open();
  }

  /** The daemon's time now. This device's own clock may be far from it. */
  get now() {
    return performance.now() / 1000 - this.#offsetS;
  }

  /** Also for a caller who knows that the daemon is well, and has nothing to send. */
  noteAlive() {
    if (this.#source?.readyState !== EventSource.OPEN) return;
    this.#expectMessage();
    if (!this.isLive) this.#onChange((this.isLive = true));
  }

  #open() {
    if (document.hidden) return;
    this.#source = new EventSource(this.#url);
    this.#source.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#source.onerror = () => this.#restart(false, RETRY_MS);
    this.#expectMessage();
  }

  #receive(message) {
    if (message.age_s != null || message.type === "sample") {
      const offsetS = performance.now() / 1000 - (message.time + (message.age_s ?? 0));
      this.#offsetS = Math.min(offsetS, (this.#offsetS ?? Infinity) + CLOCK_DRIFT_S);
      // A backlog must not be played as if it were live; a new connection has none.
      if (offsetS - this.#offsetS > MAX_LAG_S) return this.#restart(null, 0);
    }
    this.noteAlive();
    this.#onMessage(message);
  }

  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#restart(false, 0), QUIET_MS);
  }

  #restart(isLive, delayMs) {
    this.#source?.close();
    this.#offsetS = null;
    this.#onChange((this.isLive = isLive));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#open(), delayMs);
  }
}
