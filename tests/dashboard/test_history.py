import re
import zipfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.dashboard.stage import AWKWARD, IMU, PAD, staged
from tests.dashboard.steps import card_of, fill_in, press, see_text_stayed_text
from tests.support.recording import NOON, Clock, Feed, bends, open_recorder

OLDER_WEARINGS = 34
LONG_NAMES = ["walking upstairs slowly with the left hand on the rail", AWKWARD]
BEFORE_MIDNIGHT_IN_TOKYO = NOON + (24 + 3) * 3600 - 30
NOTE_LABELS = """
window.labels = [];
const { fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.fillText = function (...given) {
    labels.push(given[0]);
    fillText.apply(this, given);
};
"""


@pytest.fixture
def stage(tmp_path):
    """P01's short wearings; a day later, one more of theirs, and then a minute of nobody's."""
    clock = Clock()
    with closing(open_recorder(tmp_path, clock)) as recorder:
        feed = Feed(recorder, clock)
        for number in range(OLDER_WEARINGS):
            if number == OLDER_WEARINGS - 1:
                clock.advance(BEFORE_MIDNIGHT_IN_TOKYO - 134 - clock.unix_s)
            feed.open("P01")
            feed.bend(1)
            feed.close("silence")
        clock.advance(130)
        feed.open()
        feed.calibrate("activity", classes=LONG_NAMES)
        feed.bend(8, low=20, high=100)
        feed.event("marker", note=AWKWARD)
        feed.send(bends(28, low=20, high=100), classes=1)
        feed.close()
    with staged(tmp_path, IMU) as stage:
        yield stage


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    return started.value


def span_fetched_by(page, action):
    with page.expect_response(re.compile("v1/history")) as fetched:
        action()
    return fetched.value.json()["end"] - fetched.value.json()["start"]


def pinch_out(page, box):
    """Two fingers, which end twice as far apart."""
    session, y = page.context.new_cdp_session(page), box["y"] + box["height"] - 20
    middle = box["x"] + box["width"] / 2
    for kind, reach in (("Start", 40), ("Move", 60), ("Move", 80), ("End", None)):
        points = [{"x": middle + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})


def test_a_wearing_is_read_by_touch_assigned_split_and_trimmed(page, stage):
    page.add_init_script(NOTE_LABELS)
    page.goto(f"{stage.url}/#history")
    rows = page.locator("a.wearing")
    expect(rows.first).to_contain_text(re.compile(r"23:59.*No wearer.*2\d° to (9\d|100)°"))
    assert span_fetched_by(page, rows.first.click) == pytest.approx(60, abs=2)
    expect(page.get_by_role("heading", level=1)).to_contain_text("2 January 2026")
    expect(page.get_by_text("23:59 to 3 Jan, 00:00")).to_be_visible()
    expect(page.get_by_text(f"Marker: {AWKWARD}")).to_be_visible()
    expect(page.locator(".timed-lanes bdi")).to_have_text(sorted(LONG_NAMES))
    assert widest_peak_px(page) >= 4
    assert {"2 Jan", "3 Jan"} <= {*page.evaluate("labels")}

    surface = page.locator(".surface")
    surface.hover(position={"x": surface.bounding_box()["width"] * 0.75, "y": 10})
    value = rf"^3 Jan, 00:00:1\d · \d+° to \d+°, mean \d+° · {re.escape(AWKWARD)}$"
    expect(page.locator("#history output")).to_have_text(re.compile(value))
    surface.scroll_into_view_if_needed()
    pinched_s = span_fetched_by(page, lambda: pinch_out(page, surface.bounding_box()))
    assert pinched_s == pytest.approx(30, abs=2)
    assert span_fetched_by(page, lambda: press(page, "Zoom out")) == pytest.approx(60, abs=2)
    assert download(page, "Export samples").path().read_text().count("\n") > 60 * 50

    press(page.locator("#history"), "P01")
    expect(page.get_by_text("Whose time is this?")).to_be_hidden()
    press(page, "Split or trim")
    page.get_by_role("slider").evaluate("(slider) => (slider.value = Number(slider.min) + 39)")
    fill_in(page, "Save", Wearer=AWKWARD)
    expect(page.locator("#history .facts")).to_contain_text(re.compile("Worn for4[01] s"))
    press(page, "Split or trim")
    page.get_by_label("Cut off what came before").check()
    page.get_by_role("slider").evaluate("(slider) => (slider.value = Number(slider.min) + 9)")
    fill_in(page, "Save")
    expect(page.locator("#history .facts")).to_contain_text(re.compile("Worn for(29|3[01]) s"))
    latest = stage.client.request("GET", "/v1/wearings", {"limit": 3})
    in_order = [each["wearer"] for each in sorted(latest, key=lambda each: each["start"])]
    assert in_order == [None, "P01", AWKWARD]

    page.get_by_role("link", name="All wearings").click()
    page.get_by_role("combobox", name="Wearer").select_option(AWKWARD)
    expect(rows).to_have_count(1)
    see_text_stayed_text(page)
    assert zipfile.is_zipfile(download(page, "Export all their data").path())
    with page.expect_popup() as report:
        page.get_by_role("link", name="Open report").click()
    expect(report.value.locator("body")).to_contain_text(AWKWARD)
    expect(report.value.locator("body")).not_to_contain_text("P01")

    page.goto(f"{stage.url}/#history?wearing=9999")
    expect(page.locator("#history .notice")).to_contain_text("9999")


def widest_peak_px(page):
    """The longest run of colour in the chart's highest row that has any; its axes are all grey."""
    return page.locator("#history canvas").evaluate("""(canvas) => {
        for (let y = 0; y < canvas.height; y++) {
            const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, 1);
            const row = Array.from({ length: canvas.width }, (_, x) =>
                data[4 * x + 1] > data[4 * x] + 80 ? "#" : " ").join("").trim();
            if (row) return Math.max(...row.split(" ").map((run) => run.length));
        }
        return 0;
    }""")


def test_the_list_keeps_its_place_and_reports_take_dates_and_a_zone(page, stage):
    page.goto(f"{stage.url}/#history")
    press(page, "P01")
    expect(page.get_by_text("Whose time is this?")).to_be_hidden()
    page.get_by_role("combobox", name="Wearer").select_option("P01")
    rows = page.locator("a.wearing")
    expect(page.get_by_role("button", name="Plan")).to_be_visible()
    expect(rows).to_have_count(30)

    page.route("**/v1/wearings?*", lambda route: route.abort())
    press(page, "Show older")
    expect(page.locator("#history")).to_contain_text("No answer")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.unroute("**/v1/wearings?*")
    expect(rows).to_have_count(OLDER_WEARINGS + 1)

    for go_back in (page.go_back, page.get_by_role("link", name="All wearings").click):
        rows.last.click()
        expect(page.get_by_text("Worn for")).to_be_visible()
        go_back()
        expect(rows).to_have_count(OLDER_WEARINGS + 1)
        expect(rows.last).to_be_in_viewport()
        expect(page.get_by_role("combobox", name="Wearer")).to_have_value("P01")

    page.get_by_label("Time zone").select_option("America/New_York")
    expect(rows.first).to_contain_text("09:59")
    page.get_by_label("Report from").fill("2026-01-02")
    page.get_by_label("Report to").fill("2026-01-02")
    table = download(page, "Report as CSV")
    assert re.search("P01.*2026-01-02", table.suggested_filename)
    assert set(re.findall(r"2026-01-\d\d", table.path().read_text())) == {"2026-01-02"}

    page.get_by_label("Report from").fill("2026-02-02")
    with page.expect_popup() as failed:
        page.get_by_role("link", name="Open report").click()
    expect(failed.value.get_by_role("heading")).to_have_text("That did not work")


def test_time_after_a_dropout_is_assigned_with_a_tap_and_its_page_follows_it(page, tmp_path):
    with staged(tmp_path, PAD) as stage:
        stage.prompted_speed = 20.0
        for wearer in ("P07", None, None):
            stage.end_wearing("pad")
            *_, last = stage.client.follow(stage.client.calibrate(wearer=wearer)["id"])
        page.goto(stage.url)
        for question in (page.locator(".unassigned"), card_of(page, "pad").locator(".ask")):
            press(question, "P07")
            expect(question).to_be_hidden()
        assert [each["wearer"] for each in stage.client.request("GET", "/v1/wearings")] == [
            "P07"
        ] * 3

        address = f"{stage.url}/#history?wearing={last['wearing']}"
        first_s = span_fetched_by(page, lambda: page.goto(address))
        expect(page.get_by_text("to now")).to_be_visible()
        figures = page.locator("#history .facts")
        shown = figures.text_content()
        assert span_fetched_by(page, lambda: None) > first_s
        expect(figures).not_to_have_text(shown)
