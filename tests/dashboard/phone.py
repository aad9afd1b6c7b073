"""A phone in a wearer's hand, emulated through Chromium's sensor overrides."""

import time

import numpy as np
from scipy.spatial.transform import Rotation

from tests.dashboard.steps import prompt_of

GRAVITY_M_S2 = 9.81
LAG_S = 0.15
PERIOD_S = 0.015
GLANCE_S = 0.4
# The phone lies a little askew on the limb.
GRIP = Rotation.from_euler("zy", [12, 8], degrees=True)
# Notes what the page says and plays, and each time that it takes the screen's wake lock.
LISTENER = """
window.heard = { said: [], tones: 0, locks: 0 };
speechSynthesis.speak = ({ text }) => heard.said.push(text);
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (time) { heard.tones++; start.call(this, time); };
const request = navigator.wakeLock?.request.bind(navigator.wakeLock);
if (request) navigator.wakeLock.request = (type) => (heard.locks++, request(type));
"""


class Phone:
    """On a hanging upper arm, and then on the forearm. `flexion_at` takes a Unix time."""

    def __init__(self, page, flexion_at):
        self.cues_seen = []
        self._page = page
        self._flexion_at = flexion_at
        self._noise = np.random.default_rng(0)
        self._session = page.context.new_cdp_session(page)
        page.add_init_script(LISTENER)
        for sensor in ("accelerometer", "linear-acceleration", "gyroscope"):
            override = {"enabled": True, "type": sensor}
            self._session.send("Emulation.setSensorOverrideEnabled", override)
            self._set(sensor, [0, 0, 0])
        self._hold(0, 0)

    @property
    def heard(self):
        return self._page.evaluate("heard")

    def follow_prompts(self):
        """Does as the pictures show, until the prompts end."""
        prompt_of(self._page).wait_for()
        look = """() => {
            const prompt = document.querySelector("dialog[aria-label=Calibration]");
            return prompt && (prompt.querySelector("[data-cue]:has(.phone)")?.dataset.cue ?? "");
        }"""
        while (cue := self._page.evaluate(look)) is not None:
            if cue and cue not in self.cues_seen:
                self.cues_seen.append(cue)
            until_s = time.monotonic() + GLANCE_S
            while time.monotonic() < until_s:
                self._move(is_on_forearm="reference_lower" in self.cues_seen)
                time.sleep(PERIOD_S)

    def _move(self, is_on_forearm):
        times = time.time() - LAG_S + np.array([-0.02, 0.02])
        before, after = np.radians([*map(self._flexion_at, times)]) * is_on_forearm
        self._hold((before + after) / 2, (after - before) / 0.04)

    def _hold(self, from_down_rad, turning_rad_s):
        pull = GRAVITY_M_S2 * np.array([0, -np.cos(from_down_rad), np.sin(from_down_rad)])
        self._set("accelerometer", GRIP.apply(pull) + self._noise.normal(0, 0.1, 3))
        self._set("gyroscope", GRIP.apply([turning_rad_s, 0, 0]) + self._noise.normal(0, 0.02, 3))

    def _set(self, sensor, values):
        reading = {"xyz": dict(zip("xyz", map(float, values), strict=True))}
        self._session.send(
            "Emulation.setSensorOverrideReadings", {"type": sensor, "reading": reading}
        )
