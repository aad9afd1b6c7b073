// Requests to the daemon, and its live stream. Addresses are relative, so the pages also work
// behind a proxy's prefix.

const TIMEOUT_MS = 15_000;
export const UNREACHABLE = "No answer from the daemon. Check that it is on, and on this network.";

/** Parameters that are null or empty are left out. */
export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(path, parameters) {
  return send("GET", address(path, parameters));
}

/** Rejects with the daemon's own words, and its `status`, where it gave any. */
export async function send(method, path, body) {
  const response = await fetch(path, {
    method,
    headers: body ? { "content-type": "application/json" } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const reason = answer?.detail ?? `The daemon answered ${response.status}. Its log says why.`;
  throw Object.assign(new Error(reason), { status: response.status });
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

const RATE_HZ = 25;
// Even a silent sensor gets a reading each second.
const QUIET_MS = 3000;
const RETRY_MS = 1000;
const MAX_LAG_S = 2;
const CLOCK_DRIFT_S = 0.0002;

export class Stream {
  /** Null until the first attempt has succeeded or failed. */
  isLive = null;
  #socket;
  #timer;
  #offsetS = null;
  #onMessage;
  #onChange;

  constructor(onMessage, onChange) {
    this.#onMessage = onMessage;
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => this.#restart(null, 0));
    this.#open();
  }

  /** The daemon's time now. This device's own clock may be far from it. */
  get now() {
    return performance.now() / 1000 - this.#offsetS;
  }

  #open() {
    if (document.hidden) return;
    const url = new URL(address("v1/ws", { rate_hz: RATE_HZ, samples: true }), location);
    this.#socket = new WebSocket(url.href.replace(/^http/, "ws"));
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = () => this.#restart(false, RETRY_MS);
    this.#expectMessage();
  }

  #receive(message) {
    this.#expectMessage();
    if (message.age_s != null) {
      const offsetS = performance.now() / 1000 - (message.time + message.age_s);
      this.#offsetS = Math.min(offsetS, (this.#offsetS ?? Infinity) + CLOCK_DRIFT_S);
      // A backlog must not be played as if it were live; a new socket has none.
      if (offsetS - this.#offsetS > MAX_LAG_S) return this.#restart(null, 0);
    }
    this.#setLive(true);
    this.#onMessage(message);
  }

  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#restart(false, 0), QUIET_MS);
  }

  #restart(isLive, delayMs) {
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#offsetS = null;
    this.#setLive(isLive);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#open(), delayMs);
  }

  #setLive(isLive) {
    if (isLive === this.isLive) return;
    this.isLive = isLive;
    this.#onChange(isLive);
  }
}
