import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.formats.tables.recording import describe_table
from edgeadapt.study.local import LocalData
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal
from tests.store.reading import export_text, exported, seqs, table
from tests.study.home import command
from tests.support.recording import NOON, Feed, bends

RANDOM = np.random.default_rng(0)
VALUES = {
    "counts": RANDOM.integers(0, 1024, (400, 3)).astype(float),
    "wide": RANDOM.integers(-(2**31), 2**31, (400, 3)).astype(float),
    "scaled": RANDOM.normal(0, 1e-3, (400, 3)),
    "holes": np.where(RANDOM.random((400, 3)) < 0.3, np.nan, 7.5),
}


@pytest.mark.parametrize("kind", VALUES)
def test_the_table_reader_gets_back_exactly_what_was_recorded(recorder, clock, tmp_path, kind):
    signal = Signal(("=x", "Time", "угол, 1"), 62.5, "m/s^2")
    imu = Feed(recorder, clock, "a,=b", signal)
    imu.open()
    imu.send(np.zeros(400), block_rows=7, raw=VALUES[kind])
    path = tmp_path / "export.csv"
    path.write_text(export_text(recorder), encoding="utf-8")

    described = describe_table(path, signal.channels)
    assert (described.rate_hz, described.units) == (62.5, "m/s^2")
    np.testing.assert_array_equal(read_table(path, signal.channels).values, VALUES[kind])
    assert "=b" not in path.read_text(encoding="utf-8")


def test_each_row_carries_its_own_estimates_and_their_origin(pad, recorder):
    pad.send(bends(1))
    wearing_id = pad.open(claims_rows=20)
    pad.send([10.5, np.nan, 30.25], block_rows=2)
    recorder.flush()
    activity_id = pad.calibrate("activity", classes=["=nan, 100%"])
    pad.send([40, 50], gap_s=1.5, classes=np.array([0, np.nan]))
    pad.close()
    pad.send([60])

    rows = exported(recorder)
    assert [row["wearing"] for row in rows] == [""] * 30 + [str(wearing_id)] * 25 + [""]
    served = [(r["flexion_deg"], r["gap_s"], r["activity"]) for r in rows[50:]]
    assert served == [
        ("10.500", "", ""),
        ("", "", ""),
        ("30.250", "", ""),
        ("40.000", "1.500", "'=nan, 100%"),
        ("50.000", "", ""),
        ("", "", ""),
    ]
    assert (rows[53]["s1"], rows[53]["interior_deg"]) == ("400", "140.000")
    assert float(rows[53]["time"]) == pytest.approx(NOON + 53 / 50 + 1.5, abs=1e-4)
    assert rows[53]["activity_calibration"] == str(activity_id)
    provenance = "# angle_model: elbow digest=0123abcd scale=stated calibrations=1\n"
    assert provenance in export_text(recorder)


def test_adjoining_ranges_share_no_row_and_miss_none(pad, recorder):
    pad.open()
    pad.send(bends(100))
    cut = NOON + 47.011
    assert seqs(recorder, end=cut) == list(range(2351))
    assert seqs(recorder, start=cut) == list(range(2351, 5000))


def test_a_selection_that_is_empty_or_ambiguous_is_refused(pad, recorder, clock):
    with pytest.raises(NotFound, match="Nothing was recorded"):
        seqs(recorder)
    with pytest.raises(NotFound, match="no wearing 7"):
        seqs(recorder, wearing=7)
    pad.send(bends(1))
    Feed(recorder, clock, "imu").send(bends(1))
    with pytest.raises(EdgeAdaptError, match="Choose one of: imu, pad"):
        seqs(recorder)
    Feed(recorder, clock, signal=Signal(("s1",), 100)).send(bends(1))
    with pytest.raises(EdgeAdaptError, match="changed in that time"):
        seqs(recorder, sensor="pad")


def test_memory_does_not_grow_with_the_length(pad, recorder, tmp_path):
    pad.open()
    pad.send(bends(720))
    recorder.flush()
    peaks = []
    for minutes in (3, 12):
        tracemalloc.start()
        size = sum(map(len, LocalData(tmp_path).export(end=str(NOON + 60 * minutes)).pieces))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < size / 5


def test_an_export_without_raw_samples_says_why(start, clock, tmp_path):
    pad = Feed(start(raw_cap_mb=0), clock)
    pad.open()
    pad.bend(1)
    pad.recorder.flush()
    said = command("export", "--wearing", 1, "--state-dir", tmp_path, "--out", tmp_path / "a.csv")
    for text in (said, (tmp_path / "a.csv").read_text()):
        assert "All of the raw samples are missing because the store's cap" in text


def test_a_references_angles_are_exported_beside_the_rows_that_they_labelled(pad, recorder):
    raw = RANDOM.integers(0, 1024, (300, 2)).astype(float)
    pad.send(np.zeros(300), block_rows=70, raw=raw)
    pad.open("ana", claims_rows=300)
    example = Example("", raw[100:103], pad.signal, np.array([10.5, np.nan, 30]))
    pad.calibrate(scale_source="measured", taught=[example], seqs=(0, 299))
    pad.bend(1)

    rows = exported(recorder, wearing=1)
    assert {row["seq"]: row["reference_deg"] for row in rows if row["reference_deg"]} == {
        "100": "10.50",
        "102": "30.00",
    }
    packed = b"".join(LocalData(recorder.state_dir).archive("ana", None).pieces)
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        examples = table(archive.read("wearing-1/examples-2.csv").decode())
    assert [list(row.values()) for row in examples] == [
        list(map(row.get, examples[0])) for row in rows[100:103]
    ]
