// A joint drawn from the side: on a protractor, or as a picture of how to hold it.
//
// The joint is the origin. Shapes are drawn straight, pointing right, and bend upwards; the
// joint's description then turns and mirrors them.

import { svg } from "./dom.js";

const DIAL_RADIUS = 196;
const DIAL_END_DEG = 150;
const UPPER_SLEEVE = "M0-26L-44-31Q-49-31-49-26V28Q-49 33-44 33L0 27Z";
const LOWER_SLEEVE = "M0-27L44-31Q49-31 49-26V21Q49 26 44 26L0 27A27 27 0 0 1 0-27Z";
/** By `limb`. `support` is a wall or a chair; `front` is the sign of y where a phone lies. */
const SHAPES = {
  arm: {
    upper: `M0-24C-20-24-34-24-48-28C-70-38-96-43-120-41C-150-38-186-45-214-44V36
      C-170 38-130 38-96 34C-60 30-30 25 0 25Z`,
    lower: `M0-24C24-29 52-26 76-20C96-15 110-12 121-12C128-12 130-19 136-24
      C141-29 149-31 154-28C156-27 157-25 157-24C164-25 169-21 170-15C173-10 173 2 170 8
      C167 15 158 17 146 16C135 15 130 12 121 12C98 13 62 23 32 25H0A24.5 24.5 0 0 1 0-24Z`,
    creases: "M157-24C156-17 150-13 143-13M170-14L159-13M172-5L160-5M171 4L160 3",
    support: "M-205 52H-10",
    front: -1,
  },
  leg: {
    upper: "M0-25C-40-28-110-44-214-50V46C-140 48-60 36 0 26Z",
    lower: `M0-25C20-28 42-34 64-32C92-29 116-14 146-12C155-12 161-19 169-17C177-15 178-6 177 4
      C175 20 178 38 177 54C176 62 167 63 164 56C160 41 156 24 143 14C110 14 60 22 30 25H0
      A25 25 0 0 1 0-25Z`,
    creases: "M151-2A4 4 0 1 0 155 2",
    support: "M-200 90V-62M-200-60L-62-46M-190-62V-200M-76-50V-200",
    front: 1,
  },
};

let drawingCount = 0;

export function createProtractor(joint) {
  const limb = createLimb(joint);
  const mirror = joint.drawn_clockwise ? -1 : 1;
  const paths = ["target", "swept", "uncertainty", "gauge", "truth"];
  const parts = Object.fromEntries(paths.map((name) => [name, svg("path", { class: name })]));
  const pointer = svg("g", { class: "pointer" }, svg("circle", { cx: DIAL_RADIUS, r: 7.5 }));
  const [marks, numbers] = dial(mirror);
  const element = limb.framed(
    `-214 ${mirror > 0 ? -232 : -66} 452 ${mirror > 0 ? 276 : 298}`,
    svg(
      "g",
      { transform: `scale(1 ${mirror})` },
      [parts.target, marks, parts.swept, parts.uncertainty],
      [limb.upper, limb.lower, parts.gauge, parts.truth, pointer],
    ),
    numbers,
  );

  /** With no flexion, the limb is dashed and points at no number. `targetDeg` is two angles. */
  function pose({ flexionDeg = null, uncertaintyDeg = null, trueDeg = null, targetDeg = null }) {
    const [shownDeg, marginDeg] = [flexionDeg ?? 0, uncertaintyDeg ?? 0];
    element.classList.toggle("unknown", flexionDeg == null);
    for (const part of [limb.lower, pointer])
      part.setAttribute("transform", `rotate(${-shownDeg})`);
    const outlines = {
      target: targetDeg ? `M0 0L${arc(...targetDeg)}Z` : "",
      swept: `M0 0L${arc(0, shownDeg)}Z`,
      uncertainty: `M${arc(shownDeg - marginDeg, shownDeg + marginDeg)}`,
      gauge: `M${arc(0, shownDeg)}`,
      truth: trueDeg == null ? "" : `M0 0L${point(trueDeg, DIAL_RADIUS + 12)}`,
    };
    for (const name of paths) parts[name].setAttribute("d", outlines[name]);
  }

  pose({});
  return { element, pose };
}

/** For each prompt's `cue`: the flexion to draw, where a phone lies, and whether the limb moves. */
const CUES = {
  start: { flexionDeg: 0 },
  bend: { flexionDeg: 55, moves: true },
  reference_upper: { flexionDeg: 55, phoneOn: "upper" },
  reference_lower: { flexionDeg: 55, phoneOn: "lower" },
  reference_bend: { flexionDeg: 55, phoneOn: "lower", moves: true },
};

/** What a prompt asks for, in the posture that the joint is measured in; null if it has no cue. */
export function cuePicture(joint, { cue, label }, hasPhone) {
  if (cue === "pose") {
    const protractor = createProtractor(joint);
    protractor.pose({ flexionDeg: Number(label) });
    return protractor.element;
  }
  if (!(cue in CUES)) return null;
  const { flexionDeg, phoneOn, moves } = CUES[cue];
  const limb = createLimb(joint);
  if (hasPhone && phoneOn) limb[phoneOn].append(phone(phoneOn, limb.shape.front));
  limb.lower.style.rotate = `${-flexionDeg}deg`;
  limb.lower.classList.toggle("swinging", Boolean(moves));
  const posture = new DOMMatrix()
    .rotate(joint.drawn_upper_deg)
    .scale(1, joint.drawn_clockwise ? -1 : 1);
  const corners = [new DOMPoint(-214, -214), new DOMPoint(214, 110)];
  const { x, y, width, height } = new DOMQuad(
    ...[0, 1, 0, 1].map((index) => posture.transformPoint(corners[index])),
  ).getBounds();
  const picture = limb.framed(
    `${x} ${y} ${width} ${height}`,
    svg(
      "g",
      { transform: String(posture) },
      svg("path", { class: "support", d: limb.shape.support }),
      moves && swingArrow(),
      [limb.upper, limb.lower],
    ),
  );
  picture.dataset.cue = cue;
  return picture;
}

/** On its back, with an arrow on its screen that points to its top, down the limb. */
function phone(segment, front) {
  const [x, y, slopeDeg] = segment === "upper" ? [-108, 46, -5] : [90, 28, -8];
  return svg(
    "g",
    { class: "phone", transform: `scale(1 ${front}) translate(${x} ${y}) rotate(${slopeDeg})` },
    svg("rect", { x: -43, y: -20, width: 86, height: 40, rx: 9 }),
    svg("circle", { cx: 33, r: 2.5 }),
    svg("path", { d: "M-26 0H19M10-9L19 0L10 9" }),
  );
}

function swingArrow() {
  const head = (angleDeg, way) =>
    svg("path", {
      transform: `rotate(${-angleDeg}) translate(${DIAL_RADIUS}) scale(1 ${way})`,
      d: "M-11-13L0 0L11-13",
    });
  return svg(
    "g",
    { class: "arrow" },
    svg("path", { d: `M${arc(12, 98)}` }),
    head(12, 1),
    head(98, -1),
  );
}

function createLimb(joint) {
  const id = `limb-${drawingCount++}`;
  const shape = SHAPES[joint.limb] ?? SHAPES.arm;
  const upper = svg(
    "g",
    {},
    svg("path", { class: "skin", d: shape.upper, mask: `url(#${id}-fade)` }),
    svg("path", { class: "sleeve behind", d: UPPER_SLEEVE }),
    svg("path", { class: "seam", d: "M-40-20V22" }),
  );
  const lower = svg(
    "g",
    {},
    svg("path", { class: "skin", d: shape.lower }),
    svg("path", { class: "crease", d: shape.creases }),
    svg("path", { class: "sleeve", d: LOWER_SLEEVE }),
    svg("path", { class: "seam", d: "M40-20V18" }),
    svg("circle", { class: "seam", r: 9 }),
  );
  const style = `--shading: url(#${id}-shading)`;
  const framed = (viewBox, ...children) =>
    svg("svg", { class: "limb", "data-joint": joint.name, viewBox, style, "aria-hidden": "true" }, [
      shading(`${id}-shading`),
      fadeTowardsBody(`${id}-fade`),
      children,
    ]);
  return { upper, lower, shape, framed };
}

function point(angleDeg, radius = DIAL_RADIUS) {
  const angle = (angleDeg * Math.PI) / 180;
  return [radius * Math.cos(angle), -radius * Math.sin(angle)];
}

/** The start of an arc of the dial and the arc itself, to follow an M or an L. */
function arc(fromDeg, toDeg) {
  const sweep = toDeg < fromDeg ? 1 : 0;
  return `${point(fromDeg)}A${DIAL_RADIUS} ${DIAL_RADIUS} 0 0 ${sweep} ${point(toDeg)}`;
}

/** The marks, and apart from them the numbers, which must not be mirrored. */
function dial(mirror) {
  const [marks, numbers] = [[], []];
  for (let angleDeg = 0; angleDeg <= DIAL_END_DEG; angleDeg += 10) {
    const isMajor = angleDeg % 30 === 0;
    const [inner, outer] = [DIAL_RADIUS - (isMajor ? 14 : 9), DIAL_RADIUS - 5];
    marks.push(svg("path", { d: `M${point(angleDeg, inner)}L${point(angleDeg, outer)}` }));
    const [x, y] = point(mirror * angleDeg, DIAL_RADIUS + 25);
    if (isMajor) numbers.push(svg("text", { x, y }, `${angleDeg}°`));
  }
  const track = svg("path", { class: "track", d: `M${arc(0, DIAL_END_DEG)}` });
  return [svg("g", { class: "dial" }, track, marks), numbers];
}

function shading(id) {
  const stop = (offset, name) => svg("stop", { offset, style: `stop-color: var(--${name})` });
  const across = { id, gradientUnits: "userSpaceOnUse", x1: 0, x2: 0, y1: -30, y2: 25 };
  return svg("linearGradient", across, stop(0, "limb-lit"), stop(1, "limb"));
}

function fadeTowardsBody(id) {
  const stops = [
    svg("stop", { offset: 0, "stop-color": "#000" }),
    svg("stop", { offset: 0.35, "stop-color": "#fff" }),
  ];
  return svg(
    "mask",
    { id },
    svg("linearGradient", { id: `${id}-ramp` }, stops),
    svg("rect", { x: -210, y: -70, width: 220, height: 140, fill: `url(#${id}-ramp)` }),
  );
}
