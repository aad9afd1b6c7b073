// What the pages ask of a phone: its motion, its voice, and a screen that stays on.

import { send, sleep } from "./api.js";

const FIRST_MOTION_MS = 2000;
const MAX_SAMPLES_A_REQUEST = 100;
const MAX_UNSENT_SAMPLES = 2000;
const TONES_HZ = { go: [880], tick: [660], good: [660, 880, 1320], bad: [330, 220] };
const TONE_S = 0.13;

let audio;
let wakeLock;
let wakefulCount = 0;

/** Call it straight from a tap, or iOS will not ask. Rejects with what the wearer can do. */
export async function senseMotion() {
  if (!isSecureContext) throw new Error("A phone gives its movement only to the secure page.");
  const permission = await globalThis.DeviceMotionEvent?.requestPermission?.().catch(() => {});
  const motion = new Motion();
  if (await Promise.race([motion.hasBegun, sleep(FIRST_MOTION_MS)])) return motion;
  motion.stop();
  throw new Error(
    permission === "denied"
      ? "Motion was not allowed. Close the browser, open this page again and choose Allow."
      : "This device reports no movement. Use a phone, and allow motion sensors for this site.",
  );
}

class Motion {
  #unsent = [];
  #listening = new AbortController();

  constructor() {
    this.hasBegun = new Promise((resolve) => {
      const listener = (event) => this.#keep(event) && resolve(true);
      addEventListener("devicemotion", listener, { signal: this.#listening.signal });
    });
  }

  /** Samples that fail to arrive go again with the next call. */
  async sendTo(path) {
    while (this.#unsent.length) {
      const samples = this.#unsent.slice(0, MAX_SAMPLES_A_REQUEST);
      await send("POST", path, { samples });
      this.#unsent.splice(0, samples.length);
      if (samples.length < MAX_SAMPLES_A_REQUEST) return;
    }
  }

  stop() {
    this.#listening.abort();
  }

  /** The daemon accepts either sign of acceleration; iOS gives the opposite of the standard's. */
  #keep({ timeStamp, accelerationIncludingGravity: pull, rotationRate: turn }) {
    if (pull?.x == null || this.#unsent.length >= MAX_UNSENT_SAMPLES) return false;
    const values = [timeStamp / 1000, pull.x, pull.y, pull.z, turn?.alpha, turn?.beta, turn?.gamma];
    return this.#unsent.push(values.map((value) => Number((value ?? 0).toFixed(3))));
  }
}

/** Call it from a tap: browsers keep a page silent until then. */
export function allowSound() {
  // Without this, an iPhone's silent switch mutes the tones.
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  audio ??= new AudioContext();
  audio.resume();
  say("");
}

export function say(text) {
  if (!globalThis.speechSynthesis) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { lang: "en" }));
}

/** Also a buzz, for a wearer who cannot hear it. `name` is one of `TONES_HZ`. */
export function beep(name) {
  if (!audio) return;
  navigator.vibrate?.(1000 * TONE_S);
  audio.resume();
  TONES_HZ[name].forEach((frequency, index) => {
    const startS = audio.currentTime + index * TONE_S;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.5, startS).exponentialRampToValueAtTime(0.01, startS + 2 * TONE_S);
    tone.connect(volume).connect(audio.destination);
    tone.start(startS);
    tone.stop(startS + 2 * TONE_S);
  });
}

/** Keeps the screen on until the function that it returns is called. */
export function stayAwake() {
  wakefulCount++;
  holdScreen();
  return () => {
    wakefulCount--;
    holdScreen();
  };
}

/** A browser lets go of the lock whenever the page is hidden. */
function holdScreen() {
  const held = wakeLock;
  const isWanted = wakefulCount > 0 && !document.hidden;
  wakeLock = isWanted ? navigator.wakeLock?.request("screen").catch(() => {}) : null;
  held?.then((lock) => lock?.release());
}

document.addEventListener("visibilitychange", holdScreen);
