import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.selection import parse_time, parse_zone, select
from edgeadapt.study.history import history_csv
from tests.store.reading import history, table
from tests.support.recording import NOON, Feed, bends


@pytest.mark.parametrize("span_s", [600, 3 * 3600, 86_400, 366 * 86_400])
@pytest.mark.parametrize("points", [1, 7, 500])
def test_one_sample_peaks_survive_any_downsampling(pad, recorder, span_s, points):
    flexions = bends(300, 40, 60)
    flexions[[4321, 9876]] = 141.5, -3.25
    pad.open()
    pad.send(flexions)
    found = history(recorder, points, sensor="pad", start=NOON, end=NOON + span_s)

    assert len(found.time) <= points
    assert found.flexion_max_deg[int(4321 / 50 / found.step_s)] == 141.5
    assert found.flexion_min_deg[int(9876 / 50 / found.step_s)] == -3.25


@pytest.mark.parametrize(("span_s", "points"), [(600, 10), (6 * 3600, 360)])
def test_steps_match_the_rows_however_they_were_batched(pad, recorder, span_s, points):
    random = np.random.default_rng(1)
    flexions = random.uniform(0, 140, 30_000).round(2)
    flexions[6000:9000] = np.nan
    pad.clock.advance(0.01)
    pad.open()
    for batch in np.split(flexions, np.sort(random.choice(30_000, 40))):
        pad.send(batch, block_rows=int(random.integers(3, 400)))
        recorder.flush()
    found = history(recorder, points, sensor="pad", start=NOON, end=NOON + span_s)

    minutes = flexions.reshape(10, -1)
    for name, expected in (
        ("min", minutes.min(1)),
        ("max", minutes.max(1)),
        ("mean", minutes.mean(1)),
    ):
        served = np.array(getattr(found, f"flexion_{name}_deg")[:10], dtype=float)
        np.testing.assert_allclose(served, expected, atol=0.011)


@pytest.mark.parametrize(("span_s", "points"), [(240, 4), (4 * 3600, 240)])
def test_activities_are_named_by_the_calibration_that_served_them(pad, recorder, span_s, points):
    pad.open(kind="activity", classes=["sit", "=walk"])
    pad.send(bends(60), classes=np.arange(3000) > 1000)
    pad.calibrate("activity", classes=["run", "ходьба"])
    pad.send(bends(60), classes=1)
    pad.send(bends(59), classes=-1)
    found = history(recorder, points, sensor="pad", start=NOON, end=NOON + span_s)

    assert found.activity[:4] == ["=walk", "ходьба", "unknown", None]
    assert [row["activity"] for row in table(history_csv(found))[:2]] == ["'=walk", "ходьба"]


def test_a_wearing_gives_its_own_span_and_sensors_stay_apart(pad, recorder, clock):
    other = Feed(recorder, clock, "other")
    wearing_id = pad.open()
    pad.send(np.full(100, 20))
    other.open()
    other.send(np.full(100, 99))
    found = history(recorder, 5000, wearing=wearing_id)
    assert (found.sensor, found.start) == ("pad", NOON)
    assert set(found.flexion_max_deg) == {20}


def test_a_range_past_the_limit_is_refused(recorder):
    with pytest.raises(EdgeAdaptError, match="at most 366 days"):
        history(recorder, start=0, end=NOON)


def test_times_as_users_write_them():
    tokyo = parse_zone("Asia/Tokyo")
    for text in (
        "1767268800",
        "2026-01-01T12:00:00Z",
        "2026-01-01 21:00",
        "2026-01-01T13:00+01:00",
    ):
        assert parse_time(text, tokyo) == NOON
    day = select(start="2026-01-01", end="2026-01-01", timezone="Asia/Tokyo")
    assert (day.start, day.end) == (NOON - 21 * 3600, NOON + 3 * 3600)


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "-1", "1767268800000", "9999-12-31", "0001-01-01"]
)
def test_what_is_not_a_time_is_refused(text):
    with pytest.raises(EdgeAdaptError, match="is not a time"):
        parse_time(text, end_of_day=True)


@pytest.mark.parametrize(
    "name", ["", "Europe", "../x", "/x", "Mars/Base", "a\0", "__init__/x", "é"]
)
def test_what_is_not_a_time_zone_is_refused(name):
    with pytest.raises(EdgeAdaptError, match="no time zone"):
        parse_zone(name)
