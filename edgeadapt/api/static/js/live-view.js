// The live view: a card for each sensor, fed by the stream and by polling the status.

import { get, sleep } from "./api.js";
import { createDeviceCard } from "./device-card.js";
import { h, setChildren } from "./dom.js";
import { createEventLog } from "./event-log.js";
import { SensorCard } from "./sensor-card.js";
import { Stream } from "./stream.js";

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
      sensors.map((each) => [each.name, each.simulated, each.channels, each.models.map(kindOf)]),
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
