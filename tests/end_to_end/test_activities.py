"""Real recordings of people that the shipped models never saw, over a serial port."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from scipy.signal import resample_poly
from scipy.spatial.transform import Rotation

from edgeadapt.evaluation.activity.trials import Cutting
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.training.activity.recordings import Layout, load_recordings
from tests.support.daemon import serving, wait_for
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import (
    CYTON_BANNER,
    cyton_frames,
    pad_frames,
    witmotion_serial_frames,
)

LEAD_IN_S = 4
FAST_HZ = 2500
POLLED_HZ = 600


class Wearer:
    """Plays rows to a daemon faster than real time, and remembers each one's true label."""

    def __init__(self, daemon, board, encode, rate_hz):
        self.daemon, self.board, self.encode, self.rate_hz = daemon, board, encode, rate_hz
        self.truths = []

    def play(self, rows, rate_hz, label=None):
        # Starting the encoder at a multiple of 256 x 5 rows keeps its counter and hum running.
        lead = len(self.truths) % 1280
        self.board.stream(self.encode(np.pad(rows, ((lead, 0), (0, 0))))[lead:], rate_hz)
        self.truths += [label] * len(rows)

    def calibrate(self, rows, *options):
        """Runs the command, and once it prompts, does `rows`. Returns what it printed."""
        with ThreadPoolExecutor(1) as pool:
            self.play(np.resize(rows[: self.rate_hz], (60 * self.rate_hz, rows.shape[1])), 50)
            command = pool.submit(self.daemon.cli, "calibrate", "--yes", *options)
            first_seq = wait_for(lambda: self._first_seq() or command.done())
            self.board.stop()
            del self.truths[self.board.played :]
            self.play(rows[len(self.truths) - first_seq :], FAST_HZ)
            self.play(rows[-self.rate_hz :], FAST_HZ)
            return command.result().stdout

    def teach(self, lessons, lesson_s, rounds=1):
        length = (LEAD_IN_S + lesson_s) * self.rate_hz
        shown = [
            np.resize(np.array_split(rows, rounds)[turn], (length, rows.shape[1]))
            for turn in range(rounds)
            for rows in lessons.values()
        ]
        return self.calibrate(np.concatenate(shown), "--teach", ",".join(lessons), "--wearer", "w1")

    def share_right(self, stretches, settle_s, tries=4):
        """For each label, the share of GET /v1/activity's answers that were right."""
        settle = round(settle_s * self.rate_hz)
        # The sample clock holds rows back after a change of pace, until it has learned the new one.
        first = next(iter(stretches.values()))
        self.play(np.resize(first, (2 * POLLED_HZ, first.shape[1])), POLLED_HZ)
        for label, rows in stretches.items():
            self.play(rows[:settle], POLLED_HZ)
            self.play(rows[settle:], POLLED_HZ, label)
        answers = {label: [] for label in stretches}
        start = len(self.truths) - sum(map(len, stretches.values()))

        def has_ended():
            reading = self.daemon.client.activity()
            if reading["seq"] >= start and (truth := self.truths[reading["seq"]]):
                answers[truth].append(reading["activity"] == truth)
            return reading["seq"] >= len(self.truths) - 10

        wait_for(has_ended, every_s=0.02)
        # A busy machine can miss a stretch altogether, so that one is played again.
        missed = {label: stretches[label] for label, right in answers.items() if len(right) < 5}
        shares = {label: np.mean(right) for label, right in answers.items() if label not in missed}
        assert tries > 1 or not missed, answers
        return shares | (self.share_right(missed, settle_s, tries - 1) if missed else {})

    def _first_seq(self):
        attempt = self.daemon.client.status()["sensors"][0]["calibrating"]
        return attempt and not attempt["automatic"] and attempt["first_seq"]


@contextmanager
def wearing(folder, sensor, encode, rate_hz, first_row, **wiring):
    config = {"sensors": [{"name": "s", "serial": str(folder / "port"), **sensor}]}
    with (
        PtyBoard(folder / "port", **wiring) as board,
        serving(folder, config=config, hurried=True) as daemon,
    ):
        wearer = Wearer(daemon, board, encode, rate_hz)
        wearer.play(np.tile(first_row, (10, 1)), 50)
        wait_for(lambda: daemon.client.activity()["seq"])
        assert daemon.client.activity()["activity"] is None
        yield wearer
        assert daemon.has_loaded("numpy")
        assert not daemon.has_loaded("torch")


def stretches_by_label(recording, labels, settle_s=0):
    stretches = Cutting(1, settle_s).stretches(recording)
    return {label: [each.rows for each in stretches if each.label == label] for label in labels}


def test_an_imu_is_taught_and_then_follows_a_new_tilt(recordings, tmp_path):
    layout = Layout(["acc_x", "acc_y", "acc_z"])
    [recording] = load_recordings([recordings / "motionsense" / "sub01.npz"], layout)
    trials = stretches_by_label(recording, ["walking", "jogging", "sitting", "standing"])
    tilt = Rotation.from_rotvec([70, 0, 40], degrees=True).as_matrix()
    later = {label: each[-1] for label, each in trials.items()}
    tour = np.concatenate([rows[:1250] for rows in later.values()]) @ tilt.T
    started = {"baud": 9600, "starts_on": bytes.fromhex("ffaa030800")}

    preset = {"preset": "witmotion-serial"}
    with wearing(tmp_path, preset, witmotion_serial_frames, 50, tour[0], **started) as wearer:
        verdict = wearer.teach({label: each[0] for label, each in trials.items()}, lesson_s=30)
        assert "Cross-validated score" in verdict
        unseen = {label: each[0][2000:2550] for label, each in trials.items()}
        assert min(wearer.share_right(unseen, settle_s=6).values()) > 0.8
        first_wearing = wearer.daemon.client.activity()["wearing"]

        assert "Corrected for a tilt" in wearer.calibrate(np.resize(tour, (5000, 3)))
        tilted = {label: rows[-550:] @ tilt.T for label, rows in later.items()}
        assert min(wearer.share_right(tilted, settle_s=6).values()) > 0.8
        reading = wearer.daemon.client.activity()
        assert (reading["wearing"], reading["wearer"]) == (first_wearing + 1, "w1")


def as_cyton_records(recording, turn=0, microvolts_a_count=5):
    """The armband's counts at 250 Hz, on top of an electrode offset."""
    rows = resample_poly(np.roll(recording.rows, turn, axis=1).astype(float), 5, 4)
    sources = np.arange(len(rows)) * 4 // 5
    return replace(
        recording,
        rows=microvolts_a_count * rows + np.linspace(-4e4, 4e4, 8),
        labels=recording.labels[sources],
        segments=recording.segments[sources],
        signal=replace(recording.signal, rate_hz=250),
    )


def cyton_frames_with_hum(rows_uv):
    return cyton_frames(rows_uv + 200 * np.sin(np.arange(len(rows_uv)) * 2 * np.pi / 5)[:, None])


def test_emg_is_taught_and_then_follows_a_turned_armband(recordings, tmp_path):
    files = [recordings / "myo_readings" / f"right_21547_s{session}.npz" for session in (1, 2)]
    first, second = load_recordings(files, Layout())
    gestures = ["rest", "flexion", "extension", "fist"]
    holds = stretches_by_label(as_cyton_records(first), gestures, settle_s=1)
    later = stretches_by_label(as_cyton_records(second, 3, 12), gestures, settle_s=1)
    tour = np.concatenate([later[label][index][:1000] for index in range(3) for label in gestures])
    sensor, started = {"preset": "cyton", "ring": True}, {"starts_on": b"x8060100Xb"}

    with wearing(
        tmp_path, sensor, cyton_frames_with_hum, 250, tour[0], banner=CYTON_BANNER, **started
    ) as wearer:
        wearer.teach(
            {label: np.concatenate(each[:3]) for label, each in holds.items()}, 3, rounds=2
        )
        unseen = {label: each[4][:600] for label, each in holds.items()}
        assert min(wearer.share_right(unseen, settle_s=1).values()) > 0.7
        first_wearing = wearer.daemon.client.activity()["wearing"]

        verdict = wearer.calibrate(np.resize(tour, (12_100, 8)))
        assert "a turn of" in verdict
        assert "a gain of" in verdict
        turned = {label: each[4][:600] for label, each in later.items()}
        assert min(wearer.share_right(turned, settle_s=1).values()) > 0.7
        assert wearer.daemon.client.activity()["wearing"] == first_wearing + 1


def test_one_pad_gives_angles_and_three_sports(recordings, tmp_path):
    columns = ["r1", "r2", "r3", "r4", "r5", "r6", "angle"]
    table = read_table(recordings / "elbow" / "sports" / "a2.csv", columns).values
    spans = {"ping-pong": (500, 1700), "basketball": (2350, 3400), "boxing": (4350, 5200)}
    sports = {name: table[start:stop, :6] for name, (start, stop) in spans.items()}
    sensor = {"preset": "pad", "rate_hz": 30, "models": ["elbow", "elbow-activity"]}

    with wearing(tmp_path, sensor, pad_frames, 30, table[500, :6]) as wearer:
        wearer.teach({name: rows[:-400] for name, rows in sports.items()}, lesson_s=30)
        unseen = {name: rows[-400:] for name, rows in sports.items()}
        assert np.mean(list(wearer.share_right(unseen, settle_s=6).values())) > 0.8

        wearer.play(table[2400:3900, :6], POLLED_HZ)
        start, both = len(wearer.truths), {}
        wearer.play(table[3900:5200, :6], POLLED_HZ)

        def has_ended():
            angle, activity = wearer.daemon.client.angle(), wearer.daemon.client.activity()
            if angle["state"] == activity["state"] == "ok" and angle["seq"] > start + 450:
                both[3900 + angle["seq"] - start] = angle["interior_deg"], activity["activity"]
            return angle["seq"] >= len(wearer.truths) - 10

        wait_for(has_ended, every_s=0.01)
        angles_deg, activities = zip(*both.values(), strict=True)
        assert np.corrcoef(angles_deg, table[list(both), 6])[0, 1] > 0.6
        assert activities.count("boxing") > 0.8 * len(activities)
