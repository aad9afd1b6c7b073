"""End to end: a real elbow recording, measured by a phone over HTTPS, and then remembered."""

import re

import numpy as np
from playwright.sync_api import expect

from edgeadapt.formats.tables.reader import read_table
from tests.dashboard.phone import Phone
from tests.dashboard.stage import HTTPS, PI, TOKEN
from tests.dashboard.steps import card_of, fill_in, press, prompt_of, see_accepted
from tests.support.daemon import serving, wait_for
from tests.support.pad_table import CHANNELS, RATE_HZ, resting
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames

FIRST_WEARING, NEXT_WEARING = "c0_l1", "c5_l0"
COUNTER_WRAPS_AT = 256
FAST_HZ = 300
SLACK_COUNTS = 130


def wearing(recordings, name, repeats):
    """Rows, and the true flexion of each."""
    table = read_table(recordings / "elbow" / "flexion" / f"{name}.csv", [*CHANNELS, "angle"])
    values = np.tile(table.values, (repeats, 1))
    return values[:, :-1], 180 - values[:, -1]


def mean_error_deg(daemon, true_deg_at, row_count):
    errors = {}

    def has_enough():
        reading = daemon.client.angle()
        assert reading["state"] == "ok", reading
        errors[reading["seq"]] = reading["flexion_deg"] - true_deg_at(reading["seq"])
        return max(errors) - min(errors) > row_count and len(errors) > 30

    wait_for(has_enough, every_s=0.01)
    return np.abs([*errors.values()]).mean()


def test_a_phone_measures_one_wearing_and_the_next_is_remembered(page, recordings, tmp_path):
    rows, true_deg = wearing(recordings, FIRST_WEARING, 20)
    pad = {"name": "pad", "preset": "pad", "serial": str(tmp_path / "port"), "side": "left"}
    config = {"sensors": [pad | {"wearer": "P07"}], "http": {"token": TOKEN, "https": HTTPS}}
    with (
        PtyBoard(tmp_path / "port") as board,
        serving(tmp_path, config=config, token=TOKEN, hurried=True) as daemon,
    ):
        board.stream(pad_frames(rows), RATE_HZ)
        first = wait_for(lambda: (now := daemon.client.angle())["seq"] and now)
        row_times = first["time"] + (np.arange(len(rows)) - first["seq"]) / RATE_HZ
        phone = Phone(page, lambda time: np.interp(time, row_times, true_deg))

        page.goto(f"{daemon.url.replace('127.0.0.1', PI)}/?token={TOKEN}")
        card = card_of(page, "pad")
        press(card, "Calibrate")
        page.get_by_label("Measure with a phone").check()
        fill_in(page, "Start")
        expect(prompt_of(page)).to_contain_text("only to the secure page")
        prompt_of(page).get_by_role("link").click()
        expect(page).to_have_url(re.compile(f"^https://{PI}:"))
        press(card, "Use this phone")
        phone.follow_prompts()
        see_accepted(page)

        assert phone.cues_seen == ["reference_upper", "reference_lower", "reference_bend"]
        heard = phone.heard
        assert all(any(word in text for text in heard["said"]) for word in ("forearm", "Bend"))
        assert heard["tones"] >= 5
        assert heard["locks"] > 0
        expect(card.get_by_text("Scale measured in this wearing")).to_be_visible()
        measured = daemon.client.angle()
        assert measured["scale_source"] == "measured"
        page.goto("about:blank")

        board.stop()
        sent = board.played
        board.stream(pad_frames(rows[sent:], sent % COUNTER_WRAPS_AT), FAST_HZ)
        assert mean_error_deg(daemon, true_deg.__getitem__, len(rows) / 20) < 6

        board.stop()
        sent = board.played
        next_rows, next_true_deg = wearing(recordings, NEXT_WEARING, 40)
        off = resting(3) - SLACK_COUNTS  # No recording has the pad coming off, so this is made up.
        board.stream(pad_frames(np.vstack([off, next_rows]), sent % COUNTER_WRAPS_AT), FAST_HZ)
        sent += len(off)

        def is_next_wearing():
            now = daemon.client.angle()
            return now["state"] == "ok" and now["wearing"] != measured["wearing"] and now

        remembered = wait_for(is_next_wearing)
        assert (remembered["scale_source"], remembered["wearer"]) == ("remembered", "P07")
        status = daemon.client.status()["sensors"][0]
        assert status["models"][0]["calibration"]["automatic"]
        assert status["link"]["lost_samples"] == 0
        assert (
            mean_error_deg(daemon, lambda seq: next_true_deg[seq - sent], len(next_rows) / 40) < 12
        )
        assert not daemon.has_loaded("torch")
    assert "Traceback" not in daemon.log
