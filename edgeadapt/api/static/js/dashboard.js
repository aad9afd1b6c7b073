// The dashboard's entry: the two views, the address that picks one, and the connection's light.

import { hideToken, whyUnreachable } from "./api.js";
import { setText } from "./dom.js";
import { createWearingList } from "./history/list.js";
import { createWearingPage } from "./history/wearing.js";
import { LiveView } from "./live/view.js";

const [live, past, light, offline] = ["live", "history", "connection", "offline"].map((id) =>
  document.getElementById(id),
);
let pastPage;

function showConnection(isLive, refusal) {
  setText(light, isLive ? "Connected" : isLive === false ? "Offline" : "Connecting");
  light.dataset.tone = isLive ? "good" : isLive === false ? "bad" : "";
  offline.hidden = isLive !== false;
  setText(offline, refusal ?? `${whyUnreachable()} This page reconnects by itself.`);
}

/** The addresses are #live, #history?wearer=NAME&start=DATE&end=DATE and #history?wearing=ID. */
function route() {
  const [view, query] = location.hash.split("?");
  const isPast = view === "#history";
  [live.hidden, past.hidden] = [isPast, !isPast];
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = (link.hash === "#history") === isPast ? "page" : null;
  }
  pastPage?.destroy();
  pastPage = isPast ? createPastPage(new URLSearchParams(query)) : null;
  past.replaceChildren(pastPage?.element ?? "");
  scrollTo(0, 0);
}

function createPastPage(query) {
  return query.has("wearing")
    ? createWearingPage(Number(query.get("wearing")))
    : createWearingList(query);
}

hideToken();
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
new LiveView(live, showConnection);
