// The live view: a card for each sensor, fed by the stream and by polling the status, and beside
// them the device's state and the latest events.

import { Stream, get, sleep } from "../api.js";
import { h, liveFacts, setChildren, setText } from "../dom.js";
import { END_REASONS, OUTCOMES, clockTime, duration, megabytes, quantity } from "../wording.js";
import { SensorCard } from "./sensor-card.js";

const POLL_MS = 1000;
const PROMPT_POLL_MS = 300;
// Readings come in bursts. Drawing this far behind leaves one on each side to glide between.
const PLAYOUT_DELAY_S = 0.12;
const FRAME_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 200 : 25;

export class LiveView {
  #element;
  #onConnection;
  #stream;
  #cards = new Map();
  #layout;
  #sensorList = h("div", { class: "sensors" });
  #events = createEventLog();
  #device = createDeviceCard();
  #pollNow = () => {};
  #drawnMs = 0;

  /** `onConnection` gets true, false or null (not yet known), and perhaps the daemon's refusal. */
  constructor(element, onConnection) {
    this.#element = element;
    this.#onConnection = onConnection;
    element.append(this.#sensorList, h("aside", {}, this.#events.element, this.#device.element));
    this.#stream = new Stream(
      (message) => this.#receive(message),
      (isLive) => this.#changeConnection(isLive),
    );
    this.#poll();
    this.#draw(0);
  }

  #receive(message) {
    this.#cards.get(message.sensor)?.trails[message.type]?.add(message);
    if (this.#events.add(message)) this.#pollNow();
  }

  #changeConnection(isLive) {
    this.#onConnection(isLive);
    if (isLive) return this.#pollNow();
    for (const card of this.#cards.values()) card.goOffline();
    this.#device.show();
  }

  async #poll() {
    for (;;) {
      const woken = new Promise((resolve) => (this.#pollNow = resolve));
      const status = document.hidden ? null : await this.#refresh();
      const isPrompting = status?.sensors.some((sensor) => sensor.calibrating);
      await Promise.race([woken, sleep(isPrompting ? PROMPT_POLL_MS : POLL_MS)]);
    }
  }

  async #refresh() {
    const answers = await Promise.all([get("v1/status"), get("v1/resources")]).catch((error) => {
      if (error.status === 401) this.#onConnection(false, error.message);
    });
    if (!answers || !this.#stream.isLive) return null;
    const [status, resources] = answers;
    this.#layOut(status.sensors);
    for (const sensor of status.sensors) this.#cards.get(sensor.name).show(sensor);
    this.#device.show(status, resources);
    return status;
  }

  /** The daemon may come back from a restart with other sensors. */
  #layOut(sensors) {
    const layout = JSON.stringify(
      sensors.map((each) => [
        each.name,
        each.simulated,
        each.joint,
        each.side,
        each.channels,
        each.models.map(kindOf),
      ]),
    );
    if (layout === this.#layout) return;
    this.#layout = layout;
    for (const card of this.#cards.values()) card.destroy();
    this.#cards = new Map(sensors.map((sensor) => [sensor.name, new SensorCard(sensor)]));
    setChildren(
      this.#sensorList,
      [...this.#cards.values()].map((card) => card.element),
    );
  }

  #draw(frameMs) {
    requestAnimationFrame((nextMs) => this.#draw(nextMs));
    if (this.#element.hidden || frameMs - this.#drawnMs < FRAME_MS) return;
    this.#drawnMs = frameMs;
    for (const card of this.#cards.values()) card.draw(this.#stream.now - PLAYOUT_DELAY_S);
  }
}

function kindOf(model) {
  return model.kind;
}

function createDeviceCard() {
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

function createEventLog() {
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
