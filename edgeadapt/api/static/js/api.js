// Requests to the daemon. Addresses are relative, so the page also works behind a proxy's prefix.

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
