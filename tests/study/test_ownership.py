"""Each record has one owner, through the real daemon."""

import pytest

from edgeadapt.errors import EdgeAdaptError, NotFound
from tests.store.reading import table
from tests.study.home import BEND_S
from tests.support.recording import NOON


def mark(home, note, **marker):
    home.ask("POST", "/v1/markers", body={"note": note, **marker})


def holds(home, wearer, note):
    """Whether the note is in the wearer's markers, report and archive: all, or none."""
    places = (
        home.notes(wearer=wearer),
        home.page(wearer=wearer),
        home.archive(wearer)["markers.csv"],
    )
    (is_there,) = {note in each for each in places}
    return is_there


def test_erasing_a_wearer_touches_nothing_of_one_who_is_pinned_beside_them(home):
    home.boot({"pad": {"wearer": "A"}, "other": {"wearer": "B"}, "imu": {"wearer": "B"}})
    home.wait(5)
    home.put_on("A", bends=1)
    home.put_on("B", sensor="other", bends=1)
    before = {sensor: home.export(sensor=sensor) for sensor in ("other", "imu")}

    asked = home.cli("wearers", "erase", "A", answer="n\n")
    assert asked.index("1 wearing") < asked.index("samples from pad,") < asked.index("Erase all")
    assert home.export(sensor="pad")
    home.cli("wearers", "erase", "A", "--yes")

    assert {sensor: home.export(sensor=sensor) for sensor in before} == before
    with pytest.raises(NotFound, match="Nothing was recorded"):
        home.export(sensor="pad")
    (untaught,) = (text for name, text in home.archive("B").items() if "samples-imu" in name)
    assert table(untaught) == before["imu"]


def test_samples_of_nobodys_go_only_on_the_wearers_own_sensors_unless_others_are_named(home):
    home.boot({"pad": {}, "imu": {}}, auto_calibrate=False)
    home.wait(5)
    home.put_on("A", bends=1)
    assert "imu recorded samples with no wearer" in home.cli("wearers", "erase", "A", "--yes")
    with pytest.raises(NotFound):
        home.export(sensor="pad")
    assert home.export(sensor="imu")[0]["seq"] == "0"

    home.put_on("A", bends=1)
    home.cli("wearers", "erase", "A", "--sensors", "imu", "--yes")
    with pytest.raises(NotFound):
        home.export(sensor="imu")


def test_notes_stay_with_their_owners_when_wearings_overlap_in_calendar_time(home):
    for wearer in "AB":
        home.boot(unix_s=NOON, is_set=False)
        home.put_on(wearer, bends=2)
        mark(home, f"live {wearer}")
        mark(home, f"stated {wearer}", time=(during := home.now - 3))
    home.go_silent(130)
    with pytest.raises(EdgeAdaptError, match="different wearers"):
        mark(home, "whose?", time=during)
    home.cli("mark", "later A", "--at", during, "--wearer", "A")

    assert sorted(home.notes(wearer="A")) == ["later A", "live A", "stated A"]
    assert (holds(home, "A", "live B"), holds(home, "B", "live A")) == (False, False)
    home.cli("wearers", "erase", "A", "--yes")
    assert sorted(home.notes()) == ["live B", "stated B"]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_what_comes_during_a_calibration_is_that_wearers_alone(home, is_cancelled):
    home.boot()
    theirs = home.put_on("A", bends=2)
    own_rows = len(home.export(wearing=theirs))
    number = home.begin(wearer="B")
    home.wait(4)
    mark(home, "B's arm is sore")
    if is_cancelled:
        home.ask("DELETE", f"/v1/calibrations/{number}")
        home.wait(2)
    else:
        home.finish(number)

    assert home.get(f"/v1/wearings/{theirs}")["markers"] == []
    assert len(home.export(wearing=theirs)) == pytest.approx(own_rows + 100 * is_cancelled, abs=25)
    assert (holds(home, "A", "sore"), holds(home, "B", "B's arm is sore")) == (False, True)
    home.cli("wearers", "erase", "A", "--yes")
    assert home.notes() == ["B's arm is sore"]
    assert len(home.export(sensor="pad")) >= 175
    home.cli("wearers", "erase", "B", "--yes")
    assert home.notes() == []


def test_a_marker_made_before_calibrating_is_shown(home):
    home.boot(auto_calibrate=False)
    mark(home, "long before")
    home.go_silent(3600)
    home.wait(3)
    mark(home, "stiff this morning")
    home.wait(3)
    wearing = home.put_on("A", bends=1)
    home.go_silent(130)
    mark(home, "after the visit")
    home.go_silent(600)
    home.wait(3)
    home.put_on("B", bends=1)

    (marker,) = home.get(f"/v1/wearings/{wearing}")["markers"]
    assert (marker["note"], holds(home, "A", marker["note"])) == ("stiff this morning", True)
    assert home.notes(wearer="B") == []
    assert all(note in home.page() for note in ("long before", "after the visit"))


def test_time_after_a_dropout_is_pointed_out_until_it_is_assigned(home):
    home.boot()
    home.put_on("A", bends=1)
    home.go_silent(130)
    while not (rest := home.get("/v1/angle")["wearing"]):
        home.wait(BEND_S)

    assert home.get("/v1/wearings")[0]["likely_wearer"] == "A"
    assert f"wearers assign {rest} A" in home.cli("status")
    assert f"assign it to them: wearing {rest}." in home.page(wearer="A")
    assert f"It keeps wearing {rest} " in home.cli("wearers", "erase", "A", answer="n\n")
    home.cli("wearers", "assign", rest, "A")
    assert home.get("/v1/status")["store"]["unassigned"] == []
    assert len(home.rows("wearing", wearer="A")) == 2
    assert "has no wearer" not in home.page(wearer="A")


def test_a_wearing_is_split_and_trimmed_and_its_summaries_follow(home):
    home.boot(auto_calibrate=False)
    first = home.put_on("A", bends=1)
    home.bend_between(10, 70)
    home.hold(10, 2)
    trimmed = home.now
    home.bend_between(10, 70)
    home.wait(20 * BEND_S)
    home.hold(10, 2)
    handed_over = home.now
    home.bend_between(10, 120)
    home.wait(6 * BEND_S)
    mark(home, "B has it now")
    whole, rows = home.get(f"/v1/wearings/{first}"), home.export(wearing=first)

    with pytest.raises(EdgeAdaptError, match="not inside wearing"):
        home.cli("wearers", "split", first, "--at", NOON - 5)
    assert home.get("/v1/angle")["wearing"] == first
    home.cli("wearers", "split", first, "--at", handed_over, "--wearer", "B")
    home.cli("wearers", "trim", first, "--start", trimmed)

    assert home.get("/v1/angle")["wearing"] is None
    parts = b, a, cut_off = home.get("/v1/wearings")
    assert [each["wearer"] for each in parts] == ["B", "A", None]
    assert (a["id"], a["start"], a["end"]) == pytest.approx((first, trimmed, handed_over), abs=0.01)
    assert (a["repetitions"], a["scale_source"], b["scale_source"]) == (20, "stated", "inferred")
    assert a["flexion_max_deg"] < 90 < 110 < b["flexion_max_deg"]
    for name in ("repetitions", "wear_s"):
        assert sum(each[name] for each in parts) == pytest.approx(whole[name], abs=0.2)
    for band, seconds in whole["band_s"].items():
        assert sum(each["band_s"][band] for each in parts) == pytest.approx(seconds, abs=0.2)
    again = [row for each in (cut_off, a, b) for row in home.export(wearing=each["id"])]
    assert [row | {"wearing": str(first)} for row in again] == rows
    assert home.get("/v1/wearings", before=b["id"], limit=1) == [a]

    home.cli("wearers", "erase", "A", "--yes")
    assert (home.get("/v1/wearings")[0], home.notes(wearer="B")) == (b, ["B has it now"])


def test_names_are_normalised_and_a_slip_of_case_is_queried(home):
    home.boot()
    wearing = home.put_on("Zoe\u0308", bends=0)
    assert "belongs to Zo\u00eb." in home.cli("wearers", "assign", wearing, " Zoe\u0308 ")
    assert len(home.rows("wearing", wearer="Zoe\u0308")) == 1
    for slip in (
        lambda: home.begin(wearer="zoë"),
        lambda: home.cli("wearers", "assign", wearing, "zoë"),
        lambda: home.cli("wearers", "split", wearing, "--at", home.now - 2, "--wearer", "zoë"),
        lambda: home.cli("plan", "zoë", "--target", "80:100"),
    ):
        with pytest.raises(EdgeAdaptError, match="differs only in letter case"):
            slip()
    with pytest.raises(NotFound, match="Did you mean 'Zoë'"):
        home.cli("wearers", "erase", "zoë", "--yes")
    home.cli("plan", "zoë", "--target", "80:100", "--new-wearer")
    assert [each["wearer"] for each in home.get("/v1/wearers")] == ["Zoë", "zoë"]


def test_a_refusal_is_not_shown_to_the_next_days_wearer(home):
    home.boot(auto_calibrate=False)
    home.begin(wearer="A")
    home.go_silent(180)
    assert home.get("/v1/status")["sensors"][0]["refused"]["wearer"] == "A"
    home.next_day()
    assert home.get("/v1/status")["sensors"][0]["refused"] is None
