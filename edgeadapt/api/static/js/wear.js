// The wearer's page: put it on, measure, exercise, done. It shows one step and one button at a
// time. The daemon keeps the counts, so a locked phone or a dropped link loses nothing.

import { Stream, address, get, hideToken, poll, send } from "./api.js";
import { button, h, redraw, setText } from "./dom.js";
import { createProtractor, cuePicture } from "./limb.js";
import { allowSound, beep, say, senseMotion, stayAwake } from "./phone.js";
import { createRing, outcomeSign, showPrompts, usesPhone } from "./prompt.js";
import { Trail, animate } from "./trail.js";
import { capitalised, count, jointName, targetWords, withoutCommands } from "./wording.js";

const POLL_MS = 1000;
const EXERCISE_POLL_MS = 250;
const DOUBLE_TAP_MS = 500;
const MEASURED = ["measured", "stated", "posed"];
const ROUTE = "v1/wear/calibrations";

const main = document.querySelector("main");
const sensorName = new URLSearchParams(location.search).get("sensor");
const placeKey = `edgeadapt.wear.${sensorName}`;
const angles = new Trail();
/** The step, the wearing that it is in, and the counts when the exercise began. */
let place = JSON.parse(sessionStorage.getItem(placeKey)) ?? { step: "putOn" };
let status, problem, exercise;
let isPrompting = false;

function goTo(step, more = {}) {
  place = { step, ...more };
  sessionStorage.setItem(placeKey, JSON.stringify(place));
  render();
}

async function refresh() {
  try {
    [status, problem] = [await get("v1/wear", { sensor: sensorName }), null];
  } catch (error) {
    problem = error;
  }
  if (!problem) followDaemon();
  render();
}

function followDaemon() {
  if (isPrompting || status.choices) return;
  if (status.calibrating && !status.calibrating.automatic) return resume(status.calibrating);
  if (place.step !== "exercise") return;
  if (status.wearing !== place.wearing) return goTo("putOn", { isAgain: true });
  if (status.exercise?.sets_done > place.setsDone) finish();
}

function render() {
  const screen = currentScreen();
  const { title, text, action, other } = screen;
  redraw(main, [title, text, action?.[0], other?.[0]], () => {
    if (!isPrompting) say([title, text].filter(Boolean).join(". "));
    return [
      h("h1", { dir: "auto" }, title),
      text && h("p", {}, text),
      h("div", { class: "picture" }, screen.picture?.()),
      action && steadyButton(...action, "primary"),
      other && steadyButton(...other, "quiet"),
    ];
  });
  if (screen.isExercise) exercise.show(status, place);
}

/** Each step's button is where the last one was, so it waits for a double tap to be over. */
function steadyButton(label, act, style) {
  const onTap = () => {
    allowSound();
    act();
  };
  const element = Object.assign(button(label, onTap, style), { disabled: true });
  setTimeout(() => (element.disabled = false), DOUBLE_TAP_MS);
  return element;
}

function currentScreen() {
  if (problem?.status === 401) {
    return {
      title: "Scan your code",
      text: "This link no longer works. Ask for a new code if you have none.",
    };
  }
  if (problem?.status) return { title: "Not ready", text: problem.message };
  if (problem || (stream.isLive === false && !status?.choices)) {
    const text = navigator.onLine
      ? "Check that the small computer is plugged in, and that this phone is on the same Wi-Fi."
      : "This phone is offline. Turn on its Wi-Fi.";
    return { title: "No connection", text: `${text} This page will carry on by itself.` };
  }
  if (!status || isPrompting) return { title: "One moment" };
  if (status.choices) return { title: "Which one?", picture: () => status.choices.map(choiceLink) };
  if (status.state === "silent" && place.step !== "done") {
    return {
      title: "Switch the sensor on",
      text: "Keep it near the small computer. It may need charging.",
    };
  }
  return SCREENS[place.step]();
}

function choiceLink(choice) {
  const href = address("wear", { sensor: choice.sensor });
  return h(
    "a",
    { class: "button primary", href },
    capitalised(choice.side ? jointName(choice) : choice.sensor),
  );
}

const SCREENS = {
  putOn: () => ({
    title: `Put the sensor on your ${jointName(status)}`,
    text: place.isAgain ? "It has moved or come off, so it needs measuring again." : setsToday(),
    picture: () => cuePicture(status.joint, { cue: "start" }),
    action: [
      "It is on",
      () => (MEASURED.includes(status.scale_source) ? beginExercise() : goTo("measure")),
    ],
  }),
  measure: () => ({
    title: "Measure with this phone",
    text:
      `You will lay it on your ${status.joint.upper_segment}, then on your ` +
      `${status.joint.lower_segment}, and bend. Turn the sound up: it will tell you when.`,
    picture: () => cuePicture(status.joint, { cue: "reference_upper" }, true),
    action: ["Measure", measure],
  }),
  refused: () => ({
    title: "That did not work",
    text: place.reason,
    picture: () => outcomeSign(false),
    action: ["Try again", measure],
    other: status.can_skip && ["Go on without measuring", skipMeasuring],
  }),
  exercise: () => ({
    title: status.exercise
      ? "Bend into the green zone"
      : `Bend and straighten your ${status.joint.name}`,
    text: status.exercise
      ? `${capitalised(targetWords(status.exercise.plan))}.`
      : "Go as far as is comfortable.",
    picture: () => (exercise = createExercise(status.joint)).element,
    action: ["Finish", finish],
    isExercise: true,
  }),
  done: () => ({
    title: "Well done",
    text: `${setsToday() || `You did ${count(place.bends, "bend")}.`} You can take the sensor off.`,
    picture: () => outcomeSign(true),
    action: ["Start again", startAgain],
  }),
};

function setsToday() {
  if (!status.exercise) return "";
  const { plan, sets_done } = status.exercise;
  return sets_done >= plan.sets_per_day
    ? "You have done all of today's sets."
    : `You have ${count(plan.sets_per_day - sets_done, "set")} left to do today.`;
}

function measure() {
  return calibrateWith(senseMotion());
}

function skipMeasuring() {
  const isGoodEnough =
    status.scale_source && !(status.exercise && status.scale_source === "inferred");
  return isGoodEnough ? beginExercise() : calibrateWith(null);
}

/** After a reload the phone's motion has a hole in it, so the calibration starts afresh. */
function resume(calibration) {
  if (usesPhone(calibration.request)) {
    if (place.step !== "refused") goTo("measure");
  } else {
    prompting(() => showPrompts(calibration, status.joint, { isAloud: true, route: ROUTE }));
  }
}

function calibrateWith(sensing) {
  return prompting(async () => {
    const motion = await sensing;
    try {
      const started = await send("POST", ROUTE, { sensor: status.sensor, phone: Boolean(motion) });
      return await showPrompts(started, status.joint, { motion, isAloud: true, route: ROUTE });
    } finally {
      motion?.stop();
    }
  });
}

/** `run` resolves to the calibration's last status, or to null if the wearer cancelled it. */
async function prompting(run) {
  if (isPrompting) return;
  isPrompting = true;
  render();
  const ended = await run().catch((error) => ({ verdict: error.message }));
  await refresh();
  isPrompting = false;
  if (!ended) goTo("measure");
  else if (ended.state === "accepted") beginExercise();
  else goTo("refused", { reason: withoutCommands(ended.verdict) });
}

function beginExercise() {
  const { wearing, repetitions, exercise } = status;
  goTo("exercise", { wearing, repetitions, setsDone: exercise?.sets_done ?? 0 });
}

function finish() {
  beep("good");
  goTo("done", { bends: status.repetitions - place.repetitions });
}

/** A wearer with two sensors is asked again which one. */
function startAgain() {
  goTo("putOn");
  if (sensorName) location.replace("wear");
}

function createExercise(joint) {
  const [protractor, ring] = [createProtractor(joint), createRing()];
  const advice = h("p", { class: "advice", role: "status" });
  const element = h("div", { class: "exercise" }, protractor.element, ring.element, advice);
  let targetDeg, heard;

  function show({ exercise, repetitions, state }, began) {
    const { plan, in_target, held_s, done_in_set } = exercise ?? {};
    const done = plan ? done_in_set : repetitions - began.repetitions;
    const share = plan && in_target ? Math.min(1, plan.hold_s ? held_s / plan.hold_s : 1) : 0;
    targetDeg = plan && [plan.low_deg, plan.high_deg];
    ring.show({ figure: done, unit: plan ? `of ${plan.repetitions}` : "bends", share });
    element.classList.toggle("in-target", Boolean(in_target));
    const holding = !in_target ? "" : share < 1 ? "Hold it" : "Now come back";
    setText(advice, state === "ok" ? holding : "No reading. Check that the sensor sits well.");
    if (heard && done > heard.done) say(String(done));
    if (heard && done > heard.done) beep("go");
    else if (heard && in_target && !heard.in_target) beep("tick");
    heard = { done, in_target };
  }

  function draw(now) {
    const flexionDeg = angles.stateAt(now) === "ok" ? angles.at(now, "flexion_deg") : null;
    protractor.pose({ flexionDeg, targetDeg });
  }

  return { element, show, draw };
}

hideToken();
stayAwake();
const stream = new Stream(
  "v1/wear/stream",
  { sensor: sensorName },
  (message) => (message.type === "angle" ? angles.add(message) : pollNow()),
  () => {
    angles.clear();
    pollNow();
  },
);
const pollNow = poll(refresh, () => (status?.exercise?.in_target ? EXERCISE_POLL_MS : POLL_MS));
animate(stream, (now) => exercise?.element.isConnected && exercise.draw(now));
