"""Reports of what the shipped model really served, through the real daemon."""

import json
import re

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.study.summary import Figures
from tests.store.reading import table
from tests.study.courses import share_called_changed
from tests.study.home import BEND_S, DAY_S, command
from tests.support.recording import NOON


def numbers(rows, column):
    return [float(row[column]) if row[column] else None for row in rows]


def headline(page):
    return re.search(r'"tiles"><div><span>(.*?)</span><strong>(.*?)<', page).groups()


def test_rest_and_a_spike_do_not_move_the_range(home):
    home.boot()
    for rest_s in (30, 300):
        home.put_on("A", bends=10)
        home.hold(60, rest_s)
        home.hold(150, 0.5)
        home.hold(60, 3)
        home.next_day()
    days = home.rows("day")
    assert numbers(days, "flexion_range_deg") == pytest.approx([110, 110], abs=5)
    assert np.ptp(numbers(days, "flexion_range_deg")) < 2
    assert home.rows("trend")[0]["trend_verdict"] == "within_error"
    assert "cannot tell whether the range changed" in home.page()
    assert "no change" not in home.page().lower()


def test_a_gain_of_15_degrees_over_six_visits_is_found_and_a_flat_course_seldom_is(home):
    home.boot()
    for high_deg in range(80, 96, 3):
        home.put_on("A", (20, high_deg), bends=4)
        home.next_day()
    (trend,) = home.rows("trend")
    assert (trend["trend_verdict"], float(trend["trend_change_deg"])) == (
        "increased",
        pytest.approx(15, abs=3),
    )
    assert "The range of elbow flexion increased" in home.page()

    served = home.get("/v1/wearings")[0]
    visit = Figures(**{name: served[name] for name in Figures.__dataclass_fields__})
    stated_error_deg = np.hypot(visit.flexion_min_error_deg, visit.flexion_max_error_deg) / 1.645
    assert share_called_changed(visit, 6, 15, 2.5) > 0.8
    for visits, error_deg in (
        (2, stated_error_deg),
        (6, stated_error_deg),
        (6, 2 * stated_error_deg),
    ):
        assert share_called_changed(visit, visits, 0, error_deg) < 0.05


def test_the_headline_is_a_measured_range_and_a_day_without_bends_has_none(home):
    home.boot(unix_s=NOON - DAY_S)
    home.put_on("A", stated=False)
    assert headline(home.page()) == ("Measured range", "None")
    home.next_day()
    home.put_on("A", (10, 100))
    home.go_silent(NOON + DAY_S * 1.5 - 70 - home.now)
    home.wait(3)
    home.put_on("A", (10, 130), stated=False)
    home.hold(10, NOON + DAY_S * 1.5 + 40 - home.now)

    days, page = home.rows("day"), home.page()
    assert [(row["day"], row["scale_source"], bool(row["flexion_range_deg"])) for row in days] == [
        ("2025-12-31", "inferred", True),
        ("2026-01-01", "stated", True),
        ("2026-01-02", "inferred", True),
        ("2026-01-03", "inferred", False),
    ]
    title, shown = headline(page)
    assert (title, int(shown[:-1])) == ("Range on 1 Jan", pytest.approx(90, abs=5))
    printed = re.findall(
        r"<td>(.?\d+)°</td><td>(\d+)°</td><td>(\d+)°</td>", page.replace("\u2212", "-")
    )
    assert [int(high) - int(low) for low, high, _ in printed] == [int(each[2]) for each in printed]
    assert len(printed) == 6
    assert [row["day"] for row in home.rows("day", start="2026-01-03")] == ["2026-01-03"]


def test_a_corrected_scale_replaces_wrong_poses(home):
    home.boot()
    wearing = home.put_on("A", (20, 100), bends=0)
    wrongly_posed = home.pose({30: 30, 100: 80})
    home.wait(5 * BEND_S)
    assert home.get(f"/v1/wearings/{wearing}")["flexion_max_deg"] > 110
    home.put_on("A", (20, 100))

    (day,), (worn,) = home.rows("day"), home.rows("wearing")
    ends_deg = float(day["flexion_min_deg"]), float(day["flexion_max_deg"])
    assert ends_deg == pytest.approx((20, 100), abs=4)
    assert str(wrongly_posed) in worn["corrected_calibrations"].split()
    assert "conflicts with calibration" in home.page()


def test_one_zone_is_used_and_named_in_the_report_and_the_archive(home):
    home.boot(unix_s=NOON + 7 * 3600)
    home.put_on("A", bends=2)
    home.cli("mark", "note")
    zone = {"timezone": "Asia/Calcutta"}
    (day,), archive = home.rows("day", wearer="A", **zone), home.archive("A", **zone)
    assert (day["day"], day["timezone"]) == ("2026-01-02", "Asia/Calcutta")
    assert table(archive["report.csv"])[0] == day
    assert "in the zone Asia/Calcutta" in archive["report.html"]
    assert table(archive["markers.csv"])[0]["time"].endswith("+05:30")
    assert json.loads(archive["wearer.json"])["timezone"] == "Asia/Calcutta"


def test_a_plan_is_set_against_what_was_done(home):
    home.boot()
    terms = ("--target", "100:130", "--repetitions", 3, "--sets", 2, "--hold", 0.5)
    assert "2 sets of 3 a day, to between 100 and 130" in home.cli("plan", "A", *terms)
    home.cli("plan", "absent", "--target", "80:90")
    for bends in (6, None, 3):
        if bends:
            home.put_on("A", bends=bends)
        home.next_day()
    home.cli("plan", "A", "--sets", 1)
    home.put_on("A", stated=False, bends=5)
    home.next_day()
    home.cli("plan", "A", "--stop")
    home.next_day()

    days = home.rows("day", wearer="A")
    assert [
        (d["study_day"], d["prescribed_repetitions"], d["done_sets"], d["plan_outcome"])
        for d in days
    ] == [
        ("1", "6", "2", "done"),
        ("2", "6", "0", "missed"),
        ("3", "6", "1", "partly"),
        ("4", "3", "0", "unverified"),
    ]
    assert numbers(days, "done_repetitions") == pytest.approx([7, 0, 4, 0], abs=1)
    assert "<strong>1 of 4</strong>" in home.page(wearer="A")
    assert [day["plan_outcome"] for day in home.rows("day", wearer="absent")] == ["missed"] * 5 + [
        "open"
    ]
    assert "No angles were recorded" in home.page()
    assert len(json.loads(home.archive("A")["wearer.json"])["plans"]) == 3
    with pytest.raises(EdgeAdaptError, match="1 to 200 repetitions"):
        home.cli("plan", "absent", "--repetitions", 0)
    home.cli("wearers", "erase", "absent", "--yes")
    assert "has no plan" in home.cli("plan", "absent")


def done_repetitions(home, wearer):
    return sum(numbers(home.rows("day", wearer=wearer), "done_repetitions"))


def test_holds_are_counted_by_the_plan_of_whoever_a_wearing_is_given_to(home):
    home.boot(auto_calibrate=False)
    for wearer, target in (("A", "100:130"), ("B", "140:150")):
        home.cli("plan", wearer, "--target", target, "--hold", 0.5)
    wearing = home.put_on(None, bends=6)
    home.hold(10, 2)
    home.cli("wearers", "assign", wearing, "A")
    home.wait(2)
    credited = done_repetitions(home, "A")
    assert credited == pytest.approx(6, abs=1)
    assert home.get("/v1/status")["sensors"][0]["exercise"]["done_today"] == credited

    middle = home.now
    home.bend_between(10, 120)
    home.wait(4 * BEND_S)
    home.hold(10, 2)
    counted_live = done_repetitions(home, "A")
    assert counted_live == credited + 4
    home.cli("wearers", "assign", wearing, "B")
    assert done_repetitions(home, "B") == 0
    home.cli("wearers", "assign", wearing, "A")
    assert done_repetitions(home, "A") == counted_live

    home.cli("plan", "B", "--target", "90:130", "--start", NOON)
    home.cli("wearers", "split", wearing, "--at", middle, "--wearer", "B")
    (day,) = home.rows("day", wearer="B")
    assert (day["done_repetitions"], day["unverified_repetitions"]) == ("0", "4")
    assert done_repetitions(home, "A") == credited


def test_a_plan_from_an_earlier_day_credits_what_was_done_then(home):
    home.boot(auto_calibrate=False)
    home.put_on("A", bends=4)
    home.next_day()
    home.cli("plan", "A", "--target", "100:130", "--repetitions", 3, "--start", NOON)
    assert [day["plan_outcome"] for day in home.rows("day")] == ["done", "open"]


def test_check_readings_give_the_agreement_and_change_nothing(home):
    home.boot(auto_calibrate=False)
    with pytest.raises(EdgeAdaptError, match="No angle was served"):
        home.cli("check", "--flexion", 50)
    home.put_on("A", bends=0)
    home.hold(10, 2)
    home.hold(120, 0.5)
    with pytest.raises(EdgeAdaptError, match="was moving"):
        home.cli("check", "--flexion", 50)
    calibration, differences = home.get("/v1/angle")["calibration"], []
    for flexion_deg in (30, 60, 90, 110):
        home.hold(flexion_deg, 3)
        home.cli("check", "--flexion", flexion_deg)
        differences.append(home.get("/v1/angle")["flexion_deg"] - flexion_deg)
    mistyped = home.ask("POST", "/v1/checks", body={"flexion_deg": 11})
    home.cli("check", "--remove", mistyped["id"])
    home.hold(120, 3)
    assert "used to calibrate" in home.cli("check", "--flexion", 120)

    assert home.get("/v1/angle")["calibration"] == calibration
    assert [bool(row["left_out"]) for row in home.rows("check")] == [False] * 4 + [True]
    (agreement,) = home.rows("agreement")
    bias_deg, spread_deg = np.mean(differences), 1.96 * np.std(differences, ddof=1)
    figures = [
        float(agreement[name])
        for name in ("checks", "bias_deg", "lower_limit_deg", "upper_limit_deg")
    ]
    assert figures == pytest.approx(
        [4, bias_deg, bias_deg - spread_deg, bias_deg + spread_deg], abs=2
    )
    assert home.page().count("<circle") == 4


def test_sides_are_compared_and_homes_pooled_from_backups(home, tmp_path):
    home.boot({"pad": {"side": "left"}, "other": {"side": "right"}}, auto_calibrate=False)
    home.put_on("A", (20, 80))
    home.put_on("A", (10, 130), "other")
    page = home.page()
    left, right, ratio = re.search(
        r"against right.*?<td>(\d+)°.*?<td>(\d+)°.*?(\d+)%", page
    ).groups()
    assert (int(left), int(right), int(ratio)) == pytest.approx((60, 120, 50), abs=5)
    assert "Wrote and checked" in home.cli("backup", "--out", tmp_path / "home-1.db")
    home.stop()

    home.state_dir = tmp_path / "home-2"
    home.boot({"pad": {"side": "left"}}, NOON + 7 * DAY_S)
    home.put_on("A")
    home.next_day()
    home.put_on("B")
    home.stop()
    stores = ("--state-dir", tmp_path / "home-1.db", "--state-dir", home.state_dir)
    command("report", *stores, "--timezone", "UTC", "--out", tmp_path / "all.csv")

    rows = table((tmp_path / "all.csv").read_text())
    assert [(r["device"], r["wearer"], r["side"], r["study_day"]) for r in rows] == [
        ("home-1", "A", "right", "1"),
        ("home-1", "A", "left", "1"),
        ("home-2", "A", "left", "8"),
        ("home-2", "B", "left", "1"),
    ]
    described = [each["column"] for each in table((tmp_path / "all-dictionary.csv").read_text())]
    assert described == [*rows[0], "activity_NAME_s"]
    assert len(table(command("report", *stores, "--wearer", "B", "--out", "-"))) == 1
    assert not any(row["also_in"] for row in rows)


def test_days_that_two_backups_of_one_store_share_are_pointed_out(home, tmp_path):
    home.boot(auto_calibrate=False)
    for name in ("early", "late"):
        home.put_on("A", bends=1)
        home.cli("backup", "--out", tmp_path / f"{name}.db")
        home.next_day()
    stores = ("--state-dir", tmp_path / "early.db", "--state-dir", tmp_path / "late.db")
    said = command("report", *stores, "--timezone", "UTC", "--out", tmp_path / "all.csv")
    assert "Warning: early is a copy of the same store as late" in said
    rows = table((tmp_path / "all.csv").read_text())
    assert [(row["device"], row["study_day"], row["also_in"]) for row in rows] == [
        ("early", "1", "late"),
        ("late", "1", ""),
        ("late", "2", ""),
    ]
    assert command("report", *stores, "--format", "html", "--out", "-").count("Shown twice") == 1


def test_a_phones_angles_are_reported_exported_and_erased_with_their_wearer(home):
    home.boot({"pad": {"simulated": "pad"}}, auto_calibrate=False)
    wearing = home.measure_with_a_phone("A")
    home.wait(10)
    (day,) = home.rows("day")
    assert (day["scale_source"], float(day["flexion_max_deg"])) == (
        "measured",
        pytest.approx(135, abs=8),
    )

    labelled = [row for row in home.export(wearing=wearing) if row["reference_deg"]]
    truths_deg = numbers(labelled, "reference_deg")
    assert np.ptp(truths_deg) > 100
    assert np.corrcoef(truths_deg, numbers(labelled, "r6"))[0, 1] > 0.95
    (examples,) = (table(text) for name, text in home.archive("A").items() if "examples" in name)
    assert [row["reference_deg"] for row in examples if row["reference_deg"]] == [
        row["reference_deg"] for row in labelled
    ]
    assert home.ask("DELETE", "/v1/wearers", {"wearer": "A"})["examples"] >= 1
    home.wait(3)
    home.finish(home.begin(wearer="A"))
    home.wait(3)
    assert home.get("/v1/wearings")[0]["scale_source"] == "inferred"
