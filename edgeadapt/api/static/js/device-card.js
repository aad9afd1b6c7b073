// What the daemon uses of its board, and anything wrong with the board or the store.

import { h, liveFacts, setChildren, setText } from "./dom.js";
import { duration, megabytes, quantity } from "./format.js";

export function createDeviceCard() {
  const board = h("p", { class: "muted" });
  const problems = h("div", { class: "problems" });
  const facts = liveFacts({
    CPU: ({ resources }) => quantity(resources?.cpu_percent, "%", 1),
    Memory: ({ resources }) => megabytes(resources?.rss_mb),
    Temperature: ({ resources }) => quantity(resources?.temperature_c, " °C"),
    "Disk free": ({ resources }) => megabytes(resources?.disk_free_mb),
    Recorded: ({ status }) => megabytes(status?.store.size_mb),
    "Running for": ({ status }) => duration(status?.uptime_s),
  });
  const element = h("section", { class: "card device" }, h("h2", {}, "Device"), [
    board,
    problems,
    facts.element,
  ]);

  /** With no arguments, shows that nothing is known. */
  function show(status, resources) {
    facts.show({ status, resources });
    if (status) setText(board, `${resources.board} · edgeadapt ${status.version}`);
    const texts = status ? problemsOf(status, resources) : [];
    setChildren(
      problems,
      texts.map((text) => h("p", { class: "notice" }, text)),
    );
  }

  return { element, show };
}

function problemsOf({ store, mqtt }, resources) {
  return [
    store.detail,
    resources.under_voltage && "The power supply is too weak. Use the board's official one.",
    resources.throttled && "The board has slowed itself down. Check its cooling and its supply.",
    resources.over_budget && "The daemon uses more memory than this board can spare.",
    mqtt && mqtt !== "connected" && `MQTT is ${mqtt}. The daemon's log says why.`,
  ].filter(Boolean);
}
