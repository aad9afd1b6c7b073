// A calibration under way: large enough to read across a room, or as a strip in its sensor's card.

import { get, send, sleep } from "./api.js";
import { openDialog, reporting } from "./dialogs.js";
import { button, h, redraw, setText, svg } from "./dom.js";
import { cuePicture } from "./limb.js";
import { beep, say, stayAwake } from "./phone.js";
import { OUTCOMES } from "./wording.js";

const POLL_MS = 200;
const CONFIRM_MS = 3000;
const RESTARTED = "The daemon restarted, so this calibration was lost. Start it again.";

/**
 * Shows the prompts until the calibration ends, and resolves to its last status, or to null if
 * the dialog was closed first. `motion` is this phone's, or the Error that says why it has none.
 */
export async function showPrompts(status, joint, { motion, isAloud, route = "v1/calibrations" }) {
  const path = `${route}/${status.id}`;
  const isThePhone = Boolean(motion?.sendTo);
  const view = createPromptView(joint, motion, () => {
    dialog.close();
    cancel(path);
  });
  const dialog = openDialog("Calibration", "prompt", view.element);
  const announce = createAnnouncer(isAloud);
  const letSleep = stayAwake();
  while (dialog.open && !(status.state in OUTCOMES)) {
    view.show(status);
    announce(status);
    await sleep(POLL_MS);
    // A failure here shows in the request that follows.
    if (isThePhone && status.state === "collecting") {
      await motion.sendTo(`${path}/motion`).catch(() => {});
    }
    status = await latest(path, status);
  }
  letSleep();
  if (isThePhone) motion.stop();
  if (!dialog.open) return null;
  dialog.close();
  if (isAloud) beep(status.state === "accepted" ? "good" : "bad");
  return status;
}

/** Silence may pass. A daemon that does not know the calibration, or has reused its id, is new. */
async function latest(path, status) {
  const lost = (verdict) => ({ ...status, state: "cancelled", verdict });
  try {
    const now = await get(path);
    return now.automatic === status.automatic ? now : lost(RESTARTED);
  } catch (error) {
    if (error.status) return lost(error.status === 404 ? RESTARTED : error.message);
    return { ...status, prompt: { phase: "waiting", text: error.message, isOffline: true } };
  }
}

function cancel(path) {
  reporting(async () => {
    const { state } = await send("DELETE", path).catch((error) => {
      throw new Error(`It could not be cancelled. ${error.message}`);
    });
    return state === "accepted" ? "Too late: it was accepted." : "Cancelled. Nothing changed.";
  });
}

export function usesPhone(request) {
  return request.reference?.includes("phone") ?? false;
}

export function awaitsPhone(status) {
  return usesPhone(status.request) && status.prompt?.phase === "waiting";
}

/** `onOpen` gets the status of the calibration to show in full. */
export function createPromptStrip(onOpen) {
  let current;
  const [phase, instruction] = [h("small"), h("b", { dir: "auto" })];
  const [text, progress] = [h("p", {}, phase, instruction), h("div", { class: "bar" })];
  const open = button("", () => onOpen(current));
  const stop = button("Cancel", () => cancel(`v1/calibrations/${current.id}`));
  const actions = h("div", { class: "actions" }, open, stop);
  const element = h("div", { class: "prompt-strip", hidden: true }, text, actions, progress);

  function show(status) {
    current = status;
    element.hidden = !status;
    if (!status) return;
    const shown = describe(status);
    setText(phase, shown.unit ? `${shown.heading} · ${shown.figure} ${shown.unit}` : shown.heading);
    setText(instruction, shown.instruction);
    setText(open, awaitsPhone(status) ? "Use this phone" : "Enlarge");
    progress.style.setProperty("--to", `${100 * status.progress}%`);
  }

  return { element, show };
}

function describe({ prompt, progress }) {
  const idle = { figure: "", unit: "", share: null };
  if (!prompt)
    return { ...idle, phase: "computing", heading: "Adapting", instruction: "One moment" };
  const { phase, text: instruction, step, steps, bends } = prompt;
  if (phase === "waiting") return { ...idle, phase, heading: "Waiting", instruction };
  const place = steps > 1 ? `, ${step} of ${steps}` : "";
  const timed = { phase, instruction, figure: Math.ceil(prompt.remaining_s), unit: "s" };
  if (phase === "countdown") return { ...timed, heading: `Get ready${place}`, share: 1 };
  const share = progress * steps - (step - 1);
  const recording = { ...timed, heading: `Now${place}`, share };
  if (!prompt.until_enough) return recording;
  if (bends == null) return { ...recording, figure: Math.round(100 * share), unit: "%" };
  return { ...recording, figure: bends, unit: bends === 1 ? "bend" : "bends" };
}

/** A wearer who is walking, or whose phone lies on their limb, cannot watch the screen. */
function createAnnouncer(isAloud) {
  let told = {};
  return ({ prompt }) => {
    if (!prompt || prompt.phase === "waiting") return;
    if (isAloud && prompt.step !== told.step) say(prompt.text);
    if (prompt.phase !== told.phase && prompt.phase === "recording") beep("go");
    else if (isAloud && prompt.bends > told.bends) beep("tick");
    told = prompt;
  };
}

function createPromptView(joint, motion, onCancel) {
  const heading = h("p", { class: "phase" });
  const instruction = h("h2", { dir: "auto", "aria-live": "assertive", tabindex: -1 });
  const [ring, picture] = [createRing(), h("div", { class: "picture" })];
  const advice = h("p", { class: "advice" });
  const gauges = h("div", { class: "gauges" }, picture, ring.element);
  const stop = button("Cancel", () => {
    // The hand that holds the phone against the limb may brush the screen.
    if (!motion?.sendTo || stop.textContent !== "Cancel") return onCancel();
    setText(stop, "Tap again to cancel");
    setTimeout(() => setText(stop, "Cancel"), CONFIRM_MS);
  });
  const element = h("div", {}, heading, instruction, gauges, advice, stop);

  function show(status) {
    const shown = describe(status);
    const { cue, label, isOffline } = status.prompt ?? {};
    element.dataset.phase = shown.phase;
    element.classList.toggle("wordy", shown.instruction.length > 70);
    setText(heading, shown.heading);
    setText(instruction, shown.instruction);
    ring.show(shown);
    const hasPhone = usesPhone(status.request);
    redraw(picture, [cue, label], () => joint && cuePicture(joint, { cue, label }, hasPhone));
    const words = (shown.phase !== "countdown" && status.prompt?.advice) || "";
    // The daemon's advice while it waits is for someone who is not yet on this page.
    const isJoining = motion && awaitsPhone(status) && !isOffline && words.includes("phone");
    redraw(advice, isJoining || words, () =>
      isJoining ? motion.message && howToJoin(motion.message) : words,
    );
  }

  return { element, show };
}

function howToJoin(whyNot) {
  const link = h("a", { href: "secure" }, "the secure page");
  return [whyNot, " On the phone, open ", link, " and tap Use this phone."];
}

/** A figure and its unit, inside a ring that fills as `share` goes from 0 to 1. */
export function createRing() {
  const [figure, unit] = [h("b"), h("span")];
  const [track, filled] = [0, 1].map(() => svg("circle", { r: 46, pathLength: 1 }));
  const circles = svg("svg", { viewBox: "-50 -50 100 100" }, track, filled);

  function show(shown) {
    setText(figure, String(shown.figure));
    setText(unit, shown.unit);
    filled.style.strokeDasharray = `${shown.share ?? 0.25} 1`;
  }

  return { element: h("div", { class: "ring", role: "timer" }, circles, figure, unit), show };
}

export function outcomeSign(isGood) {
  const sign = svg("path", { d: isGood ? "M-20 1L-6 15L21-14" : "M-15-15L15 15M15-15L-15 15" });
  const attributes = { class: `sign ${isGood ? "good" : "bad"}`, viewBox: "-50 -50 100 100" };
  return svg("svg", attributes, svg("circle", { r: 50 }), sign);
}
