"""Kill a real daemon with SIGKILL at seeded moments, and check its store each time.

python -m tools.kill_test --kills 200

The sensor is a table played in real time, so every stored sample can be compared with its source.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.store.database import DAMAGED_FILES, FILE_NAME, Database, reading, scalar
from edgeadapt.store.tables.chunks import decode_chunk
from tests.support.daemon import COMMAND, RunningDaemon, serving, wait_for
from tests.support.pad_table import CHANNELS, RATE_HZ, bending, write_pad_table

MOMENTS = ("streaming", "starting", "calibrating", "committing")
PROMISED_LOSS_S = 5.0


@dataclass
class Kill:
    seed: int
    moment: str
    lost_s: float = 0.0
    problems: list[str] = field(default_factory=list)


@dataclass
class Witness:
    """What clients were told before the kills, and what the store held after the last one."""

    table: np.ndarray
    served_rows: int = 0
    markers: int = 0
    calibration_ids: list[int] = field(default_factory=list)
    stored: np.ndarray = field(default_factory=lambda: np.empty((0, len(CHANNELS))))


def run_kills(folder: Path, seeds: Iterable[int]) -> Iterator[Kill]:
    """All on one state folder, so that each start must recover from the kill before it."""
    folder.mkdir(exist_ok=True)
    write_pad_table(folder / "pad.csv", bending(60)[0])
    witness = Witness(read_table(folder / "pad.csv", CHANNELS).values)
    flags = ("--replay", str(folder / "pad.csv"), "--rate", str(RATE_HZ))
    for seed in seeds:
        kill, chance = Kill(seed, MOMENTS[seed % len(MOMENTS)]), random.Random(seed)
        witness.served_rows = 0
        if kill.moment == "starting":
            kill_while_starting(folder / "state", flags, chance)
        else:
            with serving(folder, *flags) as daemon:
                kill_while_serving(daemon, kill.moment, chance, witness)
        with reading(folder / "state") as db:
            kill.problems = [*check_samples(db, witness, kill), *check_the_rest(db, witness)]
        if any((folder / "state").glob(DAMAGED_FILES)):
            kill.problems.append("a store was set aside as damaged")
        yield kill


def kill_while_starting(state_dir: Path, flags: tuple[str, ...], chance: random.Random) -> None:
    """Just after it opens the store, while it recovers the journal or resumes a wearing."""
    command = [*COMMAND, "serve", "--port", "0", "--state-dir", str(state_dir), *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        maps = Path(f"/proc/{process.pid}/maps")
        try:
            wait_for(lambda: FILE_NAME in maps.read_text(), every_s=0.002)
            time.sleep(chance.uniform(0, 0.05))
        finally:
            process.kill()


def kill_while_serving(
    daemon: RunningDaemon, moment: str, chance: random.Random, witness: Witness
) -> None:
    client = daemon.client
    wait_for(lambda: client.angle()["seq"] is not None)
    if moment == "calibrating":
        witness.calibration_ids.append(client.calibrate()["id"])
        until_computing = chance.random() < 0.5
        deadline_s = time.monotonic() + (60 if until_computing else chance.uniform(0, 4))
        path = f"/v1/calibrations/{witness.calibration_ids[-1]}"
        while (
            time.monotonic() < deadline_s and client.request("GET", path)["state"] == "collecting"
        ):
            time.sleep(0.02)
    killer = threading.Timer(
        {"streaming": 7.0, "committing": 1.5, "calibrating": 0.1}[moment] * chance.random(),
        daemon.process.kill,
    )
    killer.start()
    with suppress(EdgeAdaptError):
        while True:
            witness.served_rows = client.angle()["seq"] + 1
            if moment == "committing":
                client.request("POST", "/v1/markers", body={"note": "commit now"})
                witness.markers += 1
            else:
                time.sleep(0.05)
    killer.join()
    daemon.process.wait()


def check_samples(db: Database, witness: Witness, kill: Kill) -> Iterator[str]:
    chunks = [decode_chunk(row) for row in db.execute("SELECT * FROM samples ORDER BY start_s")]
    earlier = witness.stored
    witness.stored = np.concatenate([earlier[:0], *(chunk.values for chunk in chunks)])
    if [chunk.first_seq for chunk in chunks] != [0, *(c.end_seq for c in chunks)][: len(chunks)]:
        yield "seq has a hole or a repeat"
    if not np.array_equal(witness.stored[: len(earlier)], earlier):
        yield "samples from before this run changed"
    fresh = witness.stored[len(earlier) :]
    if not np.array_equal(fresh, np.resize(witness.table, fresh.shape)):
        yield "the stored samples are not those that were played"
    kill.lost_s = max(0, witness.served_rows - len(witness.stored)) / RATE_HZ
    if kill.lost_s > PROMISED_LOSS_S:
        yield f"{kill.lost_s:.1f} s of samples were lost"


def check_the_rest(db: Database, witness: Witness) -> Iterator[str]:
    if (verdict := db.execute("PRAGMA integrity_check").fetchall()[0][0]) != "ok":
        yield f"integrity check: {verdict}"
    angles = [decode_chunk(row).values[:, 0] for row in db.execute("SELECT * FROM angles")]
    if sum(np.isfinite(each).sum() for each in angles) != scalar(
        db, "SELECT sum(rows) FROM rollups"
    ):
        yield "the roll-ups do not match the estimates"
    orphans = (
        "SELECT count(*) FROM angles WHERE calibration_id NOT IN (SELECT id FROM calibrations)"
    )
    if scalar(db, orphans):
        yield "estimates name a calibration that is missing"
    if scalar(db, "SELECT count(*) FROM markers") < witness.markers:
        yield "a marker that was acknowledged is missing"
    if len(set(witness.calibration_ids)) < len(witness.calibration_ids):
        yield "a calibration's id was given out twice"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--stores", type=int, default=4, help="daemons to run side by side")
    arguments = parser.parse_args()
    rounds = np.arange(arguments.kills) // len(MOMENTS) % arguments.stores

    def run(index: int) -> list[Kill]:
        seeds = np.flatnonzero(rounds == index).tolist()
        with tempfile.TemporaryDirectory() as folder:
            return list(run_kills(Path(folder), seeds))

    with ThreadPoolExecutor(arguments.stores) as pool:
        kills = [kill for each in pool.map(run, range(arguments.stores)) for kill in each]
    failed = [kill for kill in kills if kill.problems]
    for kill in failed:
        print(f"seed {kill.seed}, {kill.moment}: {'; '.join(kill.problems)}")
    for moment, count in Counter(kill.moment for kill in kills).items():
        worst_s = max(kill.lost_s for kill in kills if kill.moment == moment)
        print(f"{moment:12} {count:4} kills, at most {worst_s:.2f} s lost")
    print(f"{len(kills) - len(failed)} of {len(kills)} stores were whole")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
