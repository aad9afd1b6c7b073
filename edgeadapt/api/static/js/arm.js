// An arm on a protractor. The elbow is the origin; a straight arm (0°) points to the right.

import { svg } from "./dom.js";

const DIAL_RADIUS = 196;
const DIAL_END_DEG = 150;
const SLEEVE_REACH = 44;
const FOREARM = `M0-24C24-29 52-26 76-20C96-15 110-12 121-12C128-12 130-19 136-24
  C141-29 149-31 154-28C156-27 157-25 157-24C164-25 169-21 170-15C173-10 173 2 170 8
  C167 15 158 17 146 16C135 15 130 12 121 12C98 13 62 23 32 25H0A24.5 24.5 0 0 1 0-24Z`;
const FINGERS = "M157-24C156-17 150-13 143-13M170-14L159-13M172-5L160-5M171 4L160 3";

let armCount = 0;

export function createArm() {
  const fadeId = `arm-fade-${armCount++}`;
  const upperArm = svg("path", { class: "limb", mask: `url(#${fadeId})` });
  const forearm = svg(
    "g",
    {},
    svg("path", { class: "limb", d: FOREARM }),
    svg("path", { class: "crease", d: FINGERS }),
  );
  const paths = ["swept", "doubt", "sleeve", "threads", "gauge", "truth"];
  const parts = Object.fromEntries(paths.map((name) => [name, svg("path", { class: name })]));
  const pointer = svg(
    "g",
    { class: "pointer" },
    svg("circle", { cx: DIAL_RADIUS, r: 7.5 }),
  );
  const element = svg(
    "svg",
    { class: "arm", viewBox: "-218 -232 456 276", "aria-hidden": "true" },
    shoulderFade(fadeId),
    dial(),
    [parts.swept, parts.doubt, upperArm, forearm, parts.sleeve, parts.threads],
    [parts.gauge, parts.truth, pointer],
  );

  /** With no flexion, the arm is a faded outline that points at no number. */
  function pose({ flexionDeg = null, uncertaintyDeg = null, trueDeg = null }) {
    const shownDeg = flexionDeg ?? 0;
    const doubtDeg = uncertaintyDeg ?? 0;
    element.classList.toggle("unknown", flexionDeg == null);
    for (const part of [forearm, pointer]) part.setAttribute("transform", `rotate(${-shownDeg})`);
    upperArm.setAttribute("d", upperArmOutline(shownDeg));
    parts.sleeve.setAttribute("d", sleeveLine(shownDeg, 0, SLEEVE_REACH));
    parts.threads.setAttribute("d", [8, 17].map((at) => sleeveLine(shownDeg, at, 30)).join(""));
    parts.swept.setAttribute("d", wedge(0, shownDeg));
    parts.doubt.setAttribute("d", wedge(shownDeg - doubtDeg, shownDeg + doubtDeg));
    parts.gauge.setAttribute("d", `M${arc(0, shownDeg, DIAL_RADIUS)}`);
    parts.truth.setAttribute("d", trueDeg == null ? "" : `M0 0L${point(trueDeg, DIAL_RADIUS + 12)}`);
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

function wedge(fromDeg, toDeg) {
  return `M0 0L${arc(fromDeg, toDeg, DIAL_RADIUS)}Z`;
}

/** The biceps swells as the arm bends. */
function upperArmOutline(flexionDeg) {
  const swell = 13 * (flexionDeg / DIAL_END_DEG);
  return `M0-24C-20-24-36-25-50 ${-28 - swell / 3}C-74 ${-35 - swell}-106 ${-38 - swell}-132-34
    C-152-36-180-44-214-42V36C-170 38-130 38-96 34C-60 30-30 25 0 25Z`;
}

/** Along the arm and round the elbow, `outward` from the bones' line. */
function sleeveLine(flexionDeg, outward, reach) {
  const [x, y] = point(flexionDeg - 90, outward);
  const [alongX, alongY] = point(flexionDeg, reach);
  return `M${-reach} ${outward}L${arc(-90, flexionDeg - 90, outward)}L${x + alongX} ${y + alongY}`;
}

function dial() {
  const marks = [];
  for (let angleDeg = 0; angleDeg <= DIAL_END_DEG; angleDeg += 10) {
    const isMajor = angleDeg % 30 === 0;
    const [inner, outer] = [DIAL_RADIUS - (isMajor ? 14 : 9), DIAL_RADIUS - 5];
    marks.push(svg("path", { d: `M${point(angleDeg, inner)}L${point(angleDeg, outer)}` }));
    const [x, y] = point(angleDeg, DIAL_RADIUS + 24);
    if (isMajor) marks.push(svg("text", { x, y }, `${angleDeg}°`));
  }
  const track = svg("path", { class: "track", d: `M${arc(0, DIAL_END_DEG, DIAL_RADIUS)}` });
  return svg("g", { class: "dial" }, track, marks);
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
