import stat

import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store import backup
from edgeadapt.store.database import FILE_NAME, reading
from tests.store.reading import export_text
from tests.store.test_faults import full_disk, overwrite
from tests.study.home import command
from tests.support.daemon import wait_for
from tests.support.recording import Feed


@pytest.fixture
def stick(tmp_path_factory):
    return tmp_path_factory.mktemp("stick")


@pytest.fixture
def saved(pad, recorder, tmp_path, stick):
    """Made beside a recorder that is running, with rows still in its journal."""
    pad.open("ana")
    pad.bend(10)
    recorder.flush()
    assert "with 1 wearing" in command("backup", "--state-dir", tmp_path, "--out", stick / "a.db")
    return stick / "a.db"


def test_a_backup_is_private_and_restores_all_that_was_recorded(saved, recorder, stick):
    assert (stat.S_IMODE(saved.stat().st_mode), list(stick.iterdir())) == (0o600, [saved])
    command("restore", saved, "--state-dir", stick / "new")
    assert command("export", "--state-dir", stick / "new") == export_text(recorder)
    with pytest.raises(EdgeAdaptError, match="is a backup, which is never changed"):
        command("wearers", "erase", "ana", "--yes", "--state-dir", saved)


def test_a_store_is_never_overwritten(saved, pad, recorder, tmp_path):
    with pytest.raises(EdgeAdaptError, match="Another edgeadapt is using"):
        command("restore", saved, "--state-dir", tmp_path, "--replace")
    with pytest.raises(EdgeAdaptError, match="cannot replace"):
        command("backup", "--state-dir", saved, "--out", tmp_path / FILE_NAME)
    pad.open("ben")
    recorder.close()
    with pytest.raises(EdgeAdaptError, match="already holds a store"):
        command("restore", saved, "--state-dir", tmp_path)
    assert "replaced-1.db" in command("restore", saved, "--state-dir", tmp_path, "--replace")
    assert "ben" not in command("wearers", "list", "--state-dir", tmp_path)
    assert "ben" in command("wearers", "list", "--state-dir", tmp_path / "replaced-1.db")


def flip_a_bit_in_the_samples(path):
    with reading(path) as db:
        (data,) = db.execute("SELECT data FROM samples").fetchone()
    overwrite(path, path.read_bytes().index(data[20:40]), bytes([data[20] ^ 1]))


@pytest.mark.parametrize(
    "spoil",
    [
        flip_a_bit_in_the_samples,
        lambda path: path.write_bytes(path.read_bytes()[:-3000]),
        lambda path: path.write_text("time,r1\n"),
    ],
)
def test_a_damaged_backup_is_refused(saved, stick, spoil):
    spoil(saved)
    with pytest.raises(EdgeAdaptError, match="not a whole backup"):
        command("restore", saved, "--state-dir", stick / "new")
    assert not (stick / "new").exists()


def test_a_backup_that_does_not_fit_leaves_the_last_one(saved, tmp_path, stick):
    before = saved.read_bytes()
    with full_disk(after_bytes=20_000), pytest.raises(EdgeAdaptError, match="Cannot write"):
        command("backup", "--state-dir", tmp_path, "--out", saved)
    assert (saved.read_bytes(), list(stick.iterdir())) == (before, [saved])


def test_daily_backups_wait_for_their_folder_and_keep_the_latest(start, clock, stick, monkeypatch):
    monkeypatch.setattr("edgeadapt.store.recorder.COMMIT_INTERVAL_S", 0.02)
    monkeypatch.setattr(backup, "RETRY_S", 0.05)
    recorder = start(backup_dir=stick / "backups", backups_kept=2)
    Feed(recorder, clock).open("ana")
    wait_for(lambda: "Plug its disk in" in recorder.status.backup)
    with reading(recorder.state_dir) as db:
        older = [f"edgeadapt-{backup.store_identity(db)}-2020-01-0{day}.db" for day in (1, 2)]
    (stick / "later").mkdir()
    for name in (*older, "edgeadapt-00000000-2019-01-01.db"):
        (stick / "later" / name).touch()
    (stick / "later").rename(stick / "backups")

    wait_for(lambda: recorder.status.backup.startswith("Backed up"))
    of_another_store, kept, made = sorted((stick / "backups").iterdir())
    assert (of_another_store.name[10:18], kept.name) == ("00000000", older[1])
    assert backup.verify(made) == 1
