// The live view: a card for each sensor, fed by the stream and by polling the status, and beside
// them the device's state and the latest events.

import { Stream, address, get, poll } from "../api.js";
import { toast } from "../dialogs.js";
import { h, liveFacts, notice, redraw, setText } from "../dom.js";
import { animate } from "../trail.js";
import { whoseNotice } from "../wearer.js";
import {
  END_REASONS,
  OUTCOMES,
  clockTime,
  duration,
  megabytes,
  quantity,
  shortDay,
} from "../wording.js";
import { SensorCard } from "./sensor-card.js";

const POLL_MS = 1000;
const PROMPT_POLL_MS = 300;
const FEW_DAYS_LEFT = 7;

export class LiveView {
  #onConnection;
  #stream;
  #status;
  #cards = new Map();
  #sensorList = h("div", { class: "sensors" });
  #unassigned = h("div", { class: "unassigned" });
  #events = createEventLog();
  #device = createDeviceCard();
  #pollNow;

  /** `onConnection` gets true, false or null (not yet known), and perhaps the daemon's refusal. */
  constructor(element, onConnection) {
    this.#onConnection = onConnection;
    const aside = h("aside", {}, this.#events.element, this.#device.element);
    element.append(this.#unassigned, this.#sensorList, aside);
    this.#stream = new Stream(
      "v1/stream",
      { samples: true },
      (message) => this.#receive(message),
      (isLive) => this.#changeConnection(isLive),
    );
    const isPrompting = () => this.#status?.sensors.some((sensor) => sensor.calibrating);
    this.#pollNow = poll(
      () => this.#refresh(),
      () => (isPrompting() ? PROMPT_POLL_MS : POLL_MS),
    );
    animate(this.#stream, (now) => element.hidden || this.#cards.forEach((card) => card.draw(now)));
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

  async #refresh() {
    const answers = await Promise.all([get("v1/status"), get("v1/resources")]).catch((error) => {
      if (error.status === 401) this.#onConnection(false, error.message);
    });
    if (!answers) return;
    const [status, resources] = answers;
    // Only a model sends readings while its sensor is silent.
    if (status.sensors.every(({ models }) => !models.length)) this.#stream.noteAlive();
    if (!this.#stream.isLive) return;
    if (status.uptime_s < this.#status?.uptime_s) {
      this.#events.add({ type: "restart", sensor: "", time: status.time - status.uptime_s });
      toast("The daemon has restarted.");
    }
    this.#status = status;
    this.#layOut(status.sensors);
    const { sensors, store } = status;
    for (const sensor of sensors) this.#cards.get(sensor.name).show(sensor, store.unassigned);
    this.#device.show(status, resources);
    this.#askWhose(status);
  }

  /** The daemon may come back from a restart with other sensors. */
  #layOut(sensors) {
    const imus = sensors.filter((each) => each.is_reference).map((each) => each.name);
    const layout = sensors.map(({ name, simulated, joint, side, channels, models }) => [
      [name, simulated, joint, side, channels],
      models.map(({ kind }) => kind),
    ]);
    redraw(this.#sensorList, layout, () => {
      for (const card of this.#cards.values()) card.destroy();
      this.#cards = new Map(sensors.map((each) => [each.name, new SensorCard(each, imus)]));
      return [...this.#cards.values()].map((card) => card.element);
    });
  }

  /** About the latest past wearing with no name. A card asks about its own open one. */
  #askWhose({ store, sensors }) {
    const isPast = ({ wearing }) => !sensors.some((sensor) => sensor.wearing?.id === wearing);
    const [latest] = store.unassigned.filter(isPast).sort((a, b) => b.start - a.start);
    redraw(this.#unassigned, latest && [latest.wearing, latest.likely_wearer], () => {
      if (!latest?.likely_wearer) return null;
      const { wearing: id, sensor, start, likely_wearer } = latest;
      const when = `${shortDay(start)}, ${clockTime(start)}`;
      const link = h("a", { href: address("#history", { wearing: id }) }, when);
      const question = [
        "Who wore ",
        h("bdi", {}, sensor),
        " from ",
        link,
        "? It is in nobody's report.",
      ];
      return whoseNotice(question, { id }, [likely_wearer], this.#pollNow);
    });
  }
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
    "Room to record": ({ status }) => daysLeft(status?.store.raw_days_left),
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
    redraw(problems, texts, () => texts.map((text) => notice("", text)));
  }

  return { element, show };
}

function daysLeft(days) {
  if (days > 365) return "1 year+";
  return days != null && days < 2 ? duration(86_400 * days) : quantity(days, " days");
}

function problemsOf({ store, mqtt }, resources) {
  return [
    store.detail,
    store.raw_recording &&
      store.raw_days_left != null &&
      store.raw_days_left < FEW_DAYS_LEFT &&
      `There is room for ${daysLeft(store.raw_days_left)} more of raw samples.`,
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
  restart: () => ["The daemon restarted", "warn"],
  hold: () => null,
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
      const when = [
        message.sensor && [h("bdi", {}, message.sensor), " · "],
        clockTime(message.time, "medium"),
      ];
      list.prepend(h("li", { "data-tone": tone }, h("span", {}, text), h("small", {}, when)));
      list.children[MAX_ENTRIES]?.remove();
      empty.hidden = true;
    }
    return message.type in DESCRIBE;
  }

  return { element, add };
}
