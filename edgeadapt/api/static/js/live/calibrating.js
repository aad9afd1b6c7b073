// Calibrating from the dashboard: asking how, or what to teach, and following it to its verdict.

import { send } from "../api.js";
import { choices, field, hint, numberField, openDialog, openForm, reporting } from "../dialogs.js";
import { button, h, setText } from "../dom.js";
import { allowSound, senseMotion } from "../phone.js";
import { awaitsPhone, outcomeSign, showPrompts, usesPhone } from "../prompt.js";
import { normalised, wearerField, wearerIn } from "../wearer.js";
import { OUTCOMES, withoutCommands } from "../wording.js";

export function askToCalibrate(sensor, kind, imus) {
  const title = `Calibrate ${sensor.name}`;
  if (kind === "activity") {
    const help = "Adapts what this wearer taught earlier to how the sensor sits now.";
    return ask(sensor, kind, { title, fields: hint(help), requestFrom: () => ({}) });
  }
  const methods = angleMethods(sensor.joint, imus);
  const { needs_examples, examples_of } = modelOf(sensor, kind);
  const isPhone = isSecureContext && matchMedia("(pointer: coarse)").matches;
  const measuring = methods.imu && !isPhone ? "imu" : "phone";
  const usual = isPhone || (needs_examples && !examples_of) ? measuring : "plain";
  const fields = choices("Method", "method", methods, usual);
  ask(sensor, kind, {
    title,
    fields,
    requestFrom: (values) => methods[values.method].request(values),
  });
}

function angleMethods(joint, imus) {
  const limits = { min: joint.min_flexion_deg, max: joint.max_flexion_deg };
  const angle = (label, name, value) => numberField(`${label} (°)`, name, value, limits);
  const twoAngles = ({ first, second }) => [Number(first), Number(second)];
  const imuOptions = () => imus.map((name) => h("option", { value: name }, name));
  const imu = {
    title: "Measure with an IMU",
    help: `With only one, keep the ${joint.upper_segment} still.`,
    fields: [
      field(`On the ${joint.lower_segment}`, { name: "lower" }, imuOptions()),
      imus.length > 1 &&
        field(`On the ${joint.upper_segment}`, { name: "upper" }, [
          h("option", { value: "" }, "None"),
          imuOptions(),
        ]),
      angle("Starting flexion", "start_deg", 0),
    ],
    request: ({ upper, lower, start_deg }) => ({
      reference: [upper, lower].filter(Boolean),
      start_deg: Number(start_deg),
    }),
  };
  return {
    phone: {
      title: "Measure with a phone",
      help: `A few bends with the phone on the ${joint.lower_segment}. Later wearings remember it.`,
      request: () => ({ reference: ["phone"] }),
    },
    ...(imus.length > 0 && { imu }),
    range: {
      title: "A stated range",
      help: "Bend between two angles read from a goniometer. 0° is straight.",
      fields: [angle("Least flexion", "first"), angle("Greatest flexion", "second")],
      request: (values) => ({ range_deg: twoAngles(values) }),
    },
    poses: {
      title: "Held poses",
      help: "Hold two known angles. Choose ones far apart that the wearer can really reach.",
      fields: [angle("First pose", "first"), angle("Second pose", "second")],
      request: (values) => ({ poses_deg: twoAngles(values) }),
    },
    plain: {
      title: "Bends alone",
      help: "Uses this wearer's earlier measurements. Without any, the angles are only a guess.",
      request: () => ({}),
    },
  };
}

export function askToTeach(sensor) {
  const { teachers, examples_of } = modelOf(sensor, "activity");
  const attributes = {
    name: "teach",
    required: true,
    dir: "auto",
    placeholder: "walk, sit, stand",
  };
  const box = h("input", { type: "checkbox", name: "afresh" });
  const afresh = h("label", { class: "tick" }, box, "Start afresh, and drop the others");
  const effect = h("p", { class: "notice ask", role: "status" });
  const taughtBy = (values) =>
    teachers.find(({ wearer }) => normalised(wearer ?? "") === normalised(values.wearer))?.labels ??
    [];

  function onInput(values) {
    const [taught, named] = [taughtBy(values), activitiesIn(values)];
    const others = taught.filter((name) => !named.includes(name));
    const changes = [
      ["Adds", named.filter((name) => !taught.includes(name))],
      ["Replaces", named.filter((name) => taught.includes(name))],
      [values.afresh ? "Drops" : "Keeps", others],
    ].filter(([, names]) => names.length);
    const sentences = changes.map(([verb, names]) => `${verb} ${names.join(", ")}.`);
    [effect.hidden, afresh.hidden] = [!taught.length, !others.length];
    setText(effect, `${sentences.join(" ")} Undo restores what was taught before.`);
  }

  function requestFrom(values) {
    const teach = activitiesIn(values);
    if (!teach.length) throw new Error("Name the activities, such as: walk, sit.");
    return { teach, add: !values.afresh && taughtBy(values).length > 0 };
  }

  const help = "Your own names, with commas between them. You will be asked to show each in turn.";
  const fields = [field("Activities", attributes), hint(help), afresh, effect];
  const title = `Teach ${sensor.name}`;
  ask(sensor, "activity", { title, fields, requestFrom, onInput, suggested: examples_of });
}

function activitiesIn({ teach }) {
  return teach
    .split(/[,，、،]/)
    .map(normalised)
    .filter(Boolean);
}

function modelOf(sensor, kind) {
  return sensor.models.find((model) => model.kind === kind);
}

function ask(sensor, kind, { title, fields, requestFrom, onInput, suggested }) {
  openForm({
    title,
    fields: [wearerField(sensor.wearer ?? suggested), fields],
    submitLabel: "Start",
    onInput,
    onSubmit(values) {
      const who = wearerIn(values);
      // Or the daemon would keep the name that the field was emptied of.
      const anonymous = !who.wearer && sensor.wearer != null;
      return calibrate(sensor, { kind, ...who, anonymous, ...requestFrom(values) });
    },
  });
}

/** Call it straight from a tap. Resolves once the calibration has begun. */
export async function calibrate(sensor, request) {
  allowSound();
  const motion = usesPhone(request) ? await senseMotion().catch((whyNot) => whyNot) : null;
  try {
    const body = { ...request, sensor: sensor.name };
    follow(sensor, await send("POST", "v1/calibrations", body), motion);
  } catch (error) {
    motion?.stop?.();
    throw error;
  }
}

/** The same request, for the same wearer or for nobody. */
export function calibrateAgain(sensor, { request, kind, wearer }) {
  const anonymous = !wearer && sensor.wearer != null;
  return calibrate(sensor, { ...request, kind, wearer, new_wearer: true, anonymous });
}

/** For one that was started elsewhere, or before a reload. Call it straight from a tap. */
export async function join(sensor, status) {
  allowSound();
  follow(
    sensor,
    status,
    awaitsPhone(status) ? await senseMotion().catch((whyNot) => whyNot) : null,
  );
}

async function follow(sensor, started, motion) {
  const isAloud = Boolean(started.request.reference?.length) && !motion?.message;
  const status = await showPrompts(started, sensor.joint, { motion, isAloud });
  if (!status) return;
  const isAccepted = status.state === "accepted";
  const canRetry = !isAccepted && !started.automatic;
  const retry = () => {
    dialog.close();
    reporting(() => calibrateAgain(sensor, started));
  };
  const verdict = h(
    "div",
    { class: "verdict", role: "alert" },
    outcomeSign(isAccepted),
    h("h2", {}, OUTCOMES[status.state]),
    h("p", {}, withoutCommands(status.verdict)),
    h(
      "div",
      { class: "actions" },
      button(isAccepted ? "Done" : "Close", () => dialog.close(), canRetry ? "" : "primary"),
      canRetry && button("Try again", retry, "primary"),
    ),
  );
  const dialog = openDialog("Verdict", "prompt", verdict);
  dialog.querySelector(".primary").focus();
}
