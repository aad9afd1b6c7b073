from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from edgeadapt.errors import NotFound
from edgeadapt.store.database import reading, scalar
from tests.store.reading import report, report_rows, wearings
from tests.support.recording import NOON, PAD, Feed, bends

HOSTILE = '=</style><script>alert(1)</script>#/"é 漢字'


def wear_daily(pad, highs_deg, wearer="ana", **calibration):
    for high_deg in highs_deg:
        pad.open(wearer, **calibration)
        pad.bend(5, 10, high_deg)
        pad.close()
        pad.clock.advance(86_400 - 20)


def test_figures_of_a_known_wearing(pad, recorder):
    flexions = np.tile(np.linspace(0, 150, 300, endpoint=False), 10)
    flexions[5] = 179
    pad.send(bends(10))
    pad.open(claims_rows=500)
    pad.calibrate("activity", classes=["sit", "walk"])
    pad.send(flexions, classes=np.arange(3000) >= 1000)
    pad.send(flexions, gap_s=30, classes=1)
    pad.event("repetition")

    (wearing,) = wearings(recorder)
    assert (wearing.wear_s, wearing.repetitions, wearing.uncertainty_deg) == (160, 1, 4)
    assert wearing.missing_share == pytest.approx(0.2, abs=0.001)
    assert list(wearing.band_s.values()) == [24] * 5
    assert wearing.activity_s == {"sit": 20, "walk": 100}


def test_a_few_bends_in_hours_of_rest_still_give_the_range(pad, recorder):
    pad.open()
    pad.send(np.full(50 * 3 * 3600, 15.0), block_rows=50_000)
    pad.bend(3, 15, 120)
    assert wearings(recorder)[0].flexion_max_deg > 115


def test_inferred_and_undone_angles_do_not_widen_a_measured_range(pad, recorder):
    pad.open(scale_source="inferred")
    pad.bend(5, 0, 150)
    stated = pad.calibrate(scale_source="stated")
    pad.bend(5, 40, 90)
    mistaken = pad.calibrate(scale_source="posed")
    pad.bend(5, 0, 170)
    pad.undo(mistaken)
    (day,) = report_rows(recorder, "day")
    assert (float(day["flexion_range_deg"]), day["scale_source"]) == (
        pytest.approx(50, abs=1),
        "stated",
    )
    assert report_rows(recorder, "wearing")[0]["calibrations"] == f"1 {stated} {mistaken}"


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_hourly_sums_give_the_same_report_as_minutes(start, clock, zone):
    clock.reboot(NOON + 777)
    recorder = start()
    pad = Feed(recorder, clock, signal=replace(PAD, rate_hz=1.0))
    pad.open()
    pad.calibrate("activity", classes=["sit", "walk"])
    random = np.random.default_rng(0)
    pad.send(random.uniform(-9, 150, 50_000), classes=random.integers(-1, 2, 50_000))
    by_minutes = report(recorder, "csv", zone)
    pad.close()
    assert report(recorder, "csv", zone) == by_minutes
    with reading(recorder.state_dir) as db:
        assert scalar(db, "SELECT count(*) FROM hourly_rollups") == 2 * 15


def test_remembered_days_have_a_trend_of_their_own_in_the_joints_words(recorder, clock):
    knee = Feed(recorder, clock, signal=replace(PAD, joint="knee"))
    errors = {"low_error_deg": 8, "high_error_deg": 12}
    wear_daily(knee, [60], scale_source="measured")
    wear_daily(knee, [70, 80, 90, 100, 110], scale_source="remembered", **errors)
    (trend,), page = report_rows(recorder, "trend"), report(recorder, "html")
    assert (trend["scale_source"], trend["trend_change_deg"]) == ("remembered", "40.0")
    assert page.index("Range on 1 Jan") < page.index("Estimated range on 6 Jan")
    assert all(words in page for words in ("range of knee flexion increased", "a straight leg"))


def test_days_follow_the_time_zone(pad, recorder, clock):
    clock.advance(3 * 3600 - 120)  # 23:58 in Tokyo.
    pad.open()
    pad.bend(30, high=60)
    pad.bend(45, high=120)
    assert [day["day"] for day in report_rows(recorder, "day")] == ["2026-01-01"]
    days = report_rows(recorder, "day", "Asia/Tokyo")
    assert [(d["day"], d["wear_s"], d["repetitions"], d["missing_share"]) for d in days] == [
        ("2026-01-01", "120.0", "30", "0.0"),
        ("2026-01-02", "180.0", "45", "0.0"),
    ]
    assert [round(float(day["flexion_max_deg"])) for day in days] == [60, 120]
    assert len(report_rows(recorder, "day", "Asia/Tokyo", start=NOON + 3 * 3600)) == 1


@pytest.mark.parametrize(
    ("highs_deg", "scale_source", "verdict"),
    [
        ([70, 80, 90, 100, 110], "stated", "increased"),
        ([110, 100, 90, 80, 70], "posed", "decreased"),
        ([90, 92, 94, 96, 98], "stated", "within_error"),
        ([60, 130, 50, 140, 90], "stated", "within_error"),
        ([70, 80, 90, 100, 110], "inferred", "scale_inferred"),
    ],
)
def test_calibration_error_is_not_read_as_recovery(pad, recorder, highs_deg, scale_source, verdict):
    wear_daily(pad, highs_deg, scale_source=scale_source)
    (trend,) = report_rows(recorder, "trend")
    assert trend["trend_verdict"] == verdict
    change_deg = 4 * np.polyfit(range(5), highs_deg, 1)[0]
    assert float(trend["trend_change_deg"]) == pytest.approx(change_deg, abs=0.3)
    assert ("flexion increased" in report(recorder, "html")) == (verdict == "increased")


def test_wearers_and_simulations_are_never_pooled(pad, recorder, clock):
    wear_daily(pad, [60])
    wear_daily(pad, [120], "ben")
    wear_daily(Feed(recorder, clock, simulated=True), [150])
    assert report_rows(recorder, "trend") == []
    rows = report_rows(recorder, "day", wearer="ana")
    assert [row["simulated"] for row in rows] == ["false", "true"]
    with pytest.raises(NotFound, match="no wearer 'Ana'"):
        report(recorder, "html", wearer="Ana")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(dict(attrs))

    def handle_data(self, data):
        self.texts.append(data)


def test_users_text_stays_text(recorder, clock):
    pad = Feed(recorder, clock, HOSTILE)
    pad.open(HOSTILE)
    pad.calibrate("activity", classes=[HOSTILE])
    pad.event("marker", note=HOSTILE)
    pad.bend(3)

    page = Page(report(recorder, "html"))
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    assert page.tags.count("svg") == 4
    assert page.texts.count(HOSTILE) == 4
    (day,) = report_rows(recorder, "day")
    assert (day["wearer"], day[f"activity_{HOSTILE}_s"]) == (f"'{HOSTILE}", "12.0")


def test_a_report_of_little_or_nothing(pad, recorder, clock):
    assert "No wearing was recorded" in report(recorder, "html")
    pad.open()
    imu = Feed(recorder, clock, "imu")
    imu.open(kind="activity", classes=["sit"])
    imu.send(bends(10))
    assert Page(report(recorder, "html")).tags.count("svg") == 1
    assert [row["missing_share"] for row in report_rows(recorder, "wearing")] == ["0.0", ""]


def test_the_calibrations_quality_is_that_of_the_channels_it_used(pad, recorder):
    pad.open(snr_db={"s1": 21.5, "s2": 2.0}, left_out={"s2": "noisy"})
    pad.send(bends(4))
    assert report_rows(recorder, "wearing")[0]["calibration_snr_db"] == "21.5"
    assert "Signal to noise: 22 dB or more." in report(recorder, "html")


def test_days_with_an_unset_clock_count_only_for_want_of_others(start, clock):
    for is_set, highs_deg in ((False, [60, 100]), (True, [90, 91])):
        clock.reboot(clock.unix_s, is_set)
        recorder = start()
        wear_daily(Feed(recorder, clock), highs_deg)
        (trend,) = report_rows(recorder, "trend")
        assert float(trend["trend_change_deg"]) == pytest.approx(np.ptp(highs_deg), abs=0.3)
        recorder.close()
