// The last seconds of one kind of message from one sensor, and playing them back smoothly.

export const TRAIL_S = 20;
const CLOCK_JUMP_S = 3;
const MAX_GAP_S = 2;
const STALE_AFTER_S = 1.5;
// Readings come in bursts. Drawing this far behind leaves one on each side to glide between.
const PLAYOUT_DELAY_S = 0.12;
const FRAME_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 200 : 25;

/** Calls `draw` for each frame, with the time on the stream's clock that it should show. */
export function animate(stream, draw) {
  let drawnMs = 0;
  requestAnimationFrame(function frame(frameMs) {
    requestAnimationFrame(frame);
    if (frameMs - drawnMs < FRAME_MS) return;
    drawnMs = frameMs;
    draw(stream.now - PLAYOUT_DELAY_S);
  });
}

export class Trail {
  /** In order of `time`. */
  points = [];
  latest = null;

  add(message) {
    this.latest = message;
    if (message.time == null) return;
    const time = message.state === "silent" ? message.time + message.age_s : message.time;
    const stepS = time - (this.points.at(-1)?.time ?? time - 1);
    if (stepS < -CLOCK_JUMP_S) this.points = [];
    else if (stepS <= 0) return;
    if (stepS > MAX_GAP_S) this.points.push({ time: time - stepS / 2 });
    this.points.push({ ...message, time });
    while (this.points[0].time < time - TRAIL_S - 1) this.points.shift();
  }

  clear() {
    this.points = [];
    this.latest = null;
  }

  /** When readings stop, the page cannot yet tell whether the sensor or the network is at fault. */
  stateAt(time) {
    if (!this.latest) return "offline";
    const isStale = time - (this.latest.time + this.latest.age_s) > STALE_AFTER_S;
    return this.latest.state === "ok" && isStale ? "stale" : this.latest.state;
  }

  /** A number at any time, by interpolation; null where either neighbour has none. */
  at(time, field) {
    const index = this.#firstAfter(time);
    const before = this.points[index - 1];
    const after = this.points[index] ?? before;
    if (before?.[field] == null || after[field] == null) return null;
    const share = after === before ? 0 : (time - before.time) / (after.time - before.time);
    return before[field] + share * (after[field] - before[field]);
  }

  #firstAfter(time) {
    let [low, high] = [0, this.points.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.points[middle].time > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
