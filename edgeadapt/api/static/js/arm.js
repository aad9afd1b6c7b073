// An arm on a protractor. The elbow is the origin; a straight arm (0°) points to the right.

import { svg } from "./dom.js";

const DIAL_RADIUS = 196;
const DIAL_END_DEG = 150;
const FOREARM = `M0-24C24-29 52-26 76-20C96-15 110-12 121-12C128-12 130-19 136-24
  C141-29 149-31 154-28C156-27 157-25 157-24C164-25 169-21 170-15C173-10 173 2 170 8
  C167 15 158 17 146 16C135 15 130 12 121 12C98 13 62 23 32 25H0A24.5 24.5 0 0 1 0-24Z`;
const FINGERS = "M157-24C156-17 150-13 143-13M170-14L159-13M172-5L160-5M171 4L160 3";
const UPPER_SLEEVE = "M0-26L-44-29Q-49-29-49-24V26Q-49 31-44 31L0 27Z";
const LOWER_SLEEVE = "M0-27L44-28Q49-28 49-23V21Q49 26 44 26L0 27A27 27 0 0 1 0-27Z";

let armCount = 0;

export function createArm() {
  const id = `arm-${armCount++}`;
  const upperArm = svg("path", { class: "limb", mask: `url(#${id}-fade)` });
  const upperSleeve = [
    svg("path", { class: "sleeve behind", d: UPPER_SLEEVE }),
    svg("path", { class: "seam", d: "M-40-20V22" }),
  ];
  const forearm = svg(
    "g",
    {},
    svg("path", { class: "limb", d: FOREARM }),
    svg("path", { class: "crease", d: FINGERS }),
    svg("path", { class: "sleeve", d: LOWER_SLEEVE }),
    svg("path", { class: "seam", d: "M40-20V18" }),
    svg("circle", { class: "seam", r: 9 }),
  );
  const paths = ["swept", "doubt", "gauge", "truth"];
  const parts = Object.fromEntries(paths.map((name) => [name, svg("path", { class: name })]));
  const pointer = svg("g", { class: "pointer" }, svg("circle", { cx: DIAL_RADIUS, r: 7.5 }));
  const element = svg(
    "svg",
    {
      class: "arm",
      viewBox: "-214 -232 452 276",
      style: `--shading: url(#${id}-shading)`,
      "aria-hidden": "true",
    },
    [shading(`${id}-shading`), shoulderFade(`${id}-fade`)],
    dial(),
    [parts.swept, parts.doubt, upperArm, upperSleeve, forearm],
    [parts.gauge, parts.truth, pointer],
  );

  /** With no flexion, the arm is a faded outline that points at no number. */
  function pose({ flexionDeg = null, uncertaintyDeg = null, trueDeg = null }) {
    const shownDeg = flexionDeg ?? 0;
    const doubtDeg = uncertaintyDeg ?? 0;
    element.classList.toggle("unknown", flexionDeg == null);
    for (const part of [forearm, pointer]) part.setAttribute("transform", `rotate(${-shownDeg})`);
    upperArm.setAttribute("d", upperArmOutline(shownDeg));
    parts.swept.setAttribute("d", `M0 0L${arc(0, shownDeg, DIAL_RADIUS)}Z`);
    parts.doubt.setAttribute("d", `M${arc(shownDeg - doubtDeg, shownDeg + doubtDeg, DIAL_RADIUS)}`);
    parts.gauge.setAttribute("d", `M${arc(0, shownDeg, DIAL_RADIUS)}`);
    parts.truth.setAttribute(
      "d",
      trueDeg == null ? "" : `M0 0L${point(trueDeg, DIAL_RADIUS + 12)}`,
    );
  }

  pose({});
  return { element, pose };
}

function point(angleDeg, radius) {
  const angle = (angleDeg * Math.PI) / 180;
  return [radius * Math.cos(angle), -radius * Math.sin(angle)];
}

/** The start of an arc and the arc itself, to follow an M or an L. */
function arc(fromDeg, toDeg, radius) {
  const sweep = toDeg < fromDeg ? 1 : 0;
  return `${point(fromDeg, radius)}A${radius} ${radius} 0 0 ${sweep} ${point(toDeg, radius)}`;
}

/** The biceps swells as the arm bends. */
function upperArmOutline(flexionDeg) {
  const swell = 13 * (flexionDeg / DIAL_END_DEG);
  return `M0-24C-20-24-34-23-48-27C-66 ${-32 - swell}-80 ${-35 - swell}-96 ${-36 - swell}
    C-116 ${-37 - swell}-128-37-146-38C-166-39-186-45-214-44V36C-170 38-130 38-96 34
    C-60 30-30 25 0 25Z`;
}

function dial() {
  const marks = [];
  for (let angleDeg = 0; angleDeg <= DIAL_END_DEG; angleDeg += 10) {
    const isMajor = angleDeg % 30 === 0;
    const [inner, outer] = [DIAL_RADIUS - (isMajor ? 14 : 9), DIAL_RADIUS - 5];
    marks.push(svg("path", { d: `M${point(angleDeg, inner)}L${point(angleDeg, outer)}` }));
    const [x, y] = point(angleDeg, DIAL_RADIUS + 25);
    if (isMajor) marks.push(svg("text", { x, y }, `${angleDeg}°`));
  }
  const track = svg("path", { class: "track", d: `M${arc(0, DIAL_END_DEG, DIAL_RADIUS)}` });
  return svg("g", { class: "dial" }, track, marks);
}

function shading(id) {
  const stop = (offset, name) => svg("stop", { offset, style: `stop-color: var(--${name})` });
  const across = { id, gradientUnits: "userSpaceOnUse", x1: 0, x2: 0, y1: -30, y2: 25 };
  return svg("linearGradient", across, stop(0, "limb-lit"), stop(1, "limb"));
}

function shoulderFade(id) {
  const stops = [
    svg("stop", { offset: 0, "stop-color": "#000" }),
    svg("stop", { offset: 0.35, "stop-color": "#fff" }),
  ];
  return svg(
    "mask",
    { id },
    svg("linearGradient", { id: `${id}-ramp` }, stops),
    svg("rect", { x: -210, y: -70, width: 220, height: 120, fill: `url(#${id}-ramp)` }),
  );
}
