import json

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.training.activity.public_sets import load_public_set
from edgeadapt.training.activity.recordings import Layout, load_recordings

TABLE = """who;trial;x;y;Activity
ann;1;0,5;1;Walk
bob;1;1,5;2;sit
ann;1;2,5;3;walk
ann;2;3,5;4;walk
ann;2;4,5;5;
"""


def described(recording):
    return [(label, recording.rows[rows, 0].tolist()) for label, rows in recording.stretches()]


@pytest.mark.parametrize(
    "layout",
    [
        Layout(["X", "y"], "activity", ["who"], "trial", rate_hz=10),
        Layout(["3", "4"], "5", ["1"], "2", rate_hz=10),
    ],
    ids=["by name", "by number"],
)
def test_a_table_splits_into_domains_labels_and_segments(tmp_path, layout):
    (tmp_path / "log.csv").write_text(TABLE, encoding="utf-16")
    ann, bob = load_recordings([tmp_path], layout)
    assert (ann.domain, bob.domain) == ("ann", "bob")
    assert described(ann) == [("walk", [0.5, 2.5]), ("walk", [3.5]), (None, [4.5])]
    assert described(bob) == [("sit", [1.5])]


def test_each_file_is_its_own_domain_and_may_state_its_signal(tmp_path):
    paths = [tmp_path / folder / "log.csv" for folder in "ab"]
    for path in paths:
        path.parent.mkdir()
        path.write_text("# rate_hz: 50\n# units: g\nx\n1\n2\n")
    first, second = load_recordings([*paths, paths[0]], Layout(["x"]))
    assert first.domain != second.domain
    assert (first.signal.rate_hz, first.signal.units) == (50, "g")
    assert described(first) == [(None, [1, 2])]


def test_an_npz_reads_alone_or_with_its_meta_json(tmp_path):
    rows = np.arange(8).reshape(4, 2)
    np.savez(tmp_path / "a.npz", x=rows, label=[1, 1, -1, 0])
    (alone,) = load_recordings([tmp_path], Layout(rate_hz=5))
    assert described(alone) == [("1", [0, 2]), (None, [4]), ("0", [6])]
    meta = {
        "name": "set",
        "rate_hz": 20,
        "channels": ["p", "q"],
        "units": ["g", "mg"],
        "classes": ["sit", "run"],
        "domain_keys": ["user"],
        "files": {"a.npz": {"user": "ann", "position": "wrist"}},
    }
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    (full,) = load_recordings([tmp_path], Layout(["Q"]))
    assert described(full) == [("run", [1, 3]), (None, [5]), ("sit", [7])]
    assert (full.domain, full.signal.units, full.signal.rate_hz) == ("set/ann", "mg", 20)
    assert load_recordings([tmp_path], Layout(domain=["position"]))[0].domain == "set/wrist"


@pytest.mark.parametrize(
    ("arrays", "meta", "layout", "message"),
    [
        ({"rows": np.ones((4, 2))}, "{}", {}, "no array `x`"),
        ({"x": np.array([[None]])}, "{}", {}, "not a usable recording"),
        ({"x": np.ones((3, 1000))}, "{}", {}, "1,000 columns"),
        ({"x": np.ones((4, 2)), "label": [0]}, "{}", {}, "one value for each row"),
        ({"x": np.ones((1, 2)), "label": [5]}, '{"classes": ["a"]}', {}, "not one of"),
        ({"x": np.ones((4, 2))}, '{"channels": ["a"]}', {}, "its 2 channels"),
        ({"x": np.ones((4, 2))}, "{", {}, "meta.json: Invalid JSON"),
        ({"x": np.ones((4, 2))}, '{"format_version": 2}', {}, "format_version"),
        ({"x": np.ones((4, 2))}, "{}", {"rate_hz": None}, "--rate"),
        ({"x": np.ones((4, 2))}, "{}", {"channels": ["3"]}, "no channel 3"),
        ({"x": np.ones((4, 2))}, "{}", {"domain": ["user"]}, "gives it no user"),
    ],
)
def test_a_bad_npz_gets_one_clear_error(tmp_path, arrays, meta, layout, message):
    np.savez(tmp_path / "a.npz", **arrays)
    (tmp_path / "meta.json").write_text(meta)
    with pytest.raises(EdgeAdaptError, match=message):
        load_recordings([tmp_path], Layout(**{"rate_hz": 5} | layout))


def test_missing_and_cut_off_files_are_named(tmp_path):
    for path, message in ((tmp_path, "holds no"), (tmp_path / "a.npz", "does not exist")):
        with pytest.raises(EdgeAdaptError, match=message):
            load_recordings([path], Layout())
    (tmp_path / "a.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(EdgeAdaptError, match="not a usable recording"):
        load_recordings([tmp_path], Layout())


def test_the_sports_get_their_labels(recordings):
    sports = {each.name: each for each in load_public_set(recordings, "sports")}
    shown = {
        name: [label for label, _ in each.stretches() if label] for name, each in sports.items()
    }
    assert shown["a1"] == ["ping-pong", "basketball", "boxing"]
    assert shown["c3"] == ["ping-pong", "basketball"]


@pytest.mark.parametrize("name", ["dsa", "motionsense", "myo_readings", "ninapro_db1_e1"])
def test_converted_downloads_match_the_prepared_sets(tool, recordings, tmp_path, name):
    tool("convert_downloads").convert(name, recordings / name / "native-samples", tmp_path)
    for ours in load_public_set(tmp_path, name):
        layout = Layout(ours.signal.channels)
        (theirs,) = load_recordings([recordings / name / f"{ours.name}.npz"], layout)
        assert ours.classes == theirs.classes
        assert ours.tags.items() <= theirs.tags.items()
        label, rows = next(ours.stretches())
        start = next(rows.start for each, rows in theirs.stretches() if each == label)
        np.testing.assert_allclose(ours.rows[rows], theirs.rows[start:][rows], atol=0.005)
