// A calibration under way: large enough to read across a room, or as a strip in its sensor's card.

import { get, send, sleep } from "./api.js";
import { openDialog, reporting } from "./dialogs.js";
import { button, h, setChildren, setText, svg } from "./dom.js";
import { createProtractor } from "./limb.js";
import { OUTCOMES } from "./wording.js";

const POLL_MS = 200;
const BUZZ_MS = 150;

/** `startAgain` repeats the request, where this page made it. Closing does not cancel. */
export async function followCalibration(status, joint, startAgain) {
  const view = createPromptView(joint, () => cancel(status));
  const dialog = openDialog("Calibration", "prompt", view.element);
  while (dialog.open && !(status.state in OUTCOMES)) {
    view.show(status);
    await sleep(POLL_MS);
    status = await get(`v1/calibrations/${status.id}`).catch((error) => lost(status, error));
  }
  const retry = () => {
    dialog.close();
    reporting(async () => void followCalibration(await startAgain(), joint, startAgain));
  };
  const canRetry = startAgain && status.state === "refused";
  setChildren(
    dialog,
    verdict(status, () => dialog.close(), canRetry && retry),
  );
  dialog.querySelector(".primary").focus();
}

export function createPromptStrip(joint) {
  let current;
  const [phase, instruction] = [h("small"), h("b", { dir: "auto" })];
  const [text, progress] = [h("p", {}, phase, instruction), h("div", { class: "bar" })];
  const enlarge = button("Enlarge", () => followCalibration(current, joint));
  const actions = h(
    "div",
    { class: "actions" },
    enlarge,
    button("Cancel", () => cancel(current)),
  );
  const element = h("div", { class: "prompt-strip", hidden: true }, text, actions, progress);

  function show(status) {
    current = status;
    element.hidden = !status;
    if (!status) return;
    const shown = describe(status);
    setText(phase, shown.unit ? `${shown.heading} · ${shown.figure} ${shown.unit}` : shown.heading);
    setText(instruction, shown.instruction);
    progress.style.setProperty("--to", `${100 * status.progress}%`);
  }

  return { element, show };
}

function cancel(status) {
  reporting(async () => void (await send("DELETE", `v1/calibrations/${status.id}`)));
}

/** A daemon that answers but does not know the calibration has restarted; silence may pass. */
function lost(status, error) {
  if (error.status) return { ...status, state: "cancelled", verdict: error.message };
  return { ...status, prompt: { phase: "waiting", text: error.message } };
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

function createPromptView(joint, onCancel) {
  const heading = h("p", { class: "phase" });
  const instruction = h("h2", { dir: "auto", "aria-live": "assertive", tabindex: -1 });
  const [figure, unit, advice] = [h("b"), h("span"), h("p", { class: "advice" })];
  const circle = () => svg("circle", { r: 46, pathLength: 1 });
  const filled = circle();
  const ring = svg("svg", { viewBox: "-50 -50 100 100" }, circle(), filled);
  const limb = joint && createProtractor(joint);
  const pose = h("div", { class: "pose" }, limb?.element);
  const element = h(
    "div",
    {},
    [heading, instruction],
    h(
      "div",
      { class: "gauges" },
      h("div", { class: "ring", role: "timer" }, ring, figure, unit),
      pose,
    ),
    [advice, button("Cancel", onCancel)],
  );

  function show(status) {
    const shown = describe(status);
    // A wearer who is walking or jumping cannot watch the screen.
    if (element.dataset.phase !== shown.phase) navigator.vibrate?.(BUZZ_MS);
    element.dataset.phase = shown.phase;
    setText(heading, shown.heading);
    setText(instruction, shown.instruction);
    setText(figure, String(shown.figure));
    setText(unit, shown.unit);
    setText(advice, (shown.phase !== "countdown" && status.prompt?.advice) || "");
    filled.style.strokeDasharray = `${shown.share ?? 0.25} 1`;
    pose.hidden = status.kind !== "angle" || status.prompt?.label == null;
    if (!pose.hidden) limb.pose({ flexionDeg: Number(status.prompt.label) });
  }

  return { element, show };
}

function verdict(status, onClose, onRetry) {
  const isAccepted = status.state === "accepted";
  const sign = svg("path", { d: isAccepted ? "M-20 1L-6 15L21-14" : "M-15-15L15 15M15-15L-15 15" });
  return h(
    "div",
    { class: `verdict ${status.state}`, role: "alert" },
    svg("svg", { viewBox: "-50 -50 100 100" }, svg("circle", { r: 50 }), sign),
    h("h2", {}, OUTCOMES[status.state]),
    h("p", {}, status.verdict),
    h(
      "div",
      { class: "actions" },
      button(isAccepted ? "Done" : "Close", onClose, onRetry ? "" : "primary"),
      onRetry && button("Try again", onRetry, "primary"),
    ),
  );
}
