import re
import zipfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.dashboard.stage import AWKWARD, IMU, staged
from tests.dashboard.steps import fill_in, press, see_text_stayed_text
from tests.support.recording import Clock, Feed, bends, open_recorder

OLDER_WEARINGS = 30


@pytest.fixture
def stage(tmp_path):
    """Many short wearings of P01's, and on the next day a minute of nobody's, from 21:01 JST."""
    clock = Clock()
    with closing(open_recorder(tmp_path, clock)) as recorder:
        feed = Feed(recorder, clock)
        for _ in range(OLDER_WEARINGS):
            feed.open("P01")
            feed.send(bends(2))
            feed.close()
        clock.advance(24 * 3600)
        feed.open()
        feed.calibrate("activity", classes=[AWKWARD])
        feed.send(bends(30, low=20, high=100))
        feed.event("marker", note=AWKWARD)
        feed.send(bends(30, low=20, high=100))
        feed.close()
    with staged(tmp_path, IMU) as stage:
        yield stage


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    return started.value.path()


def test_a_wearing_is_found_charted_assigned_reported_and_exported(page, stage):
    page.goto(stage.url)
    page.get_by_role("link", name="History").click()
    rows = page.locator("a.wearing")
    expect(rows).to_have_count(OLDER_WEARINGS)
    press(page, "Show older")
    expect(rows).to_have_count(OLDER_WEARINGS + 1)
    expect(rows.first).to_contain_text(re.compile(r"21:01.*No wearer.*2\d° to (9\d|100)°"))

    with page.expect_response(re.compile("v1/history")) as whole:
        rows.first.click()
    with page.expect_response(re.compile("v1/history")) as zoomed:
        press(page, "Zoom in")
    spans_s = [each.value.json()["end"] - each.value.json()["start"] for each in (whole, zoomed)]
    assert spans_s == pytest.approx([60, 20], abs=2)
    wait_for_trace(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("2 January 2026")
    expect(page.get_by_text(f"Marker: {AWKWARD}")).to_be_visible()
    expect(page.locator(".activity-times")).to_contain_text(AWKWARD)

    press(page, "Choose wearer")
    fill_in(page, "Save", Wearer=AWKWARD)
    expect(page.locator("#history").get_by_role("button", name=AWKWARD)).to_be_visible()
    see_text_stayed_text(page)
    assert download(page, "Export samples").read_text().count("\n") > 60 * 50

    page.get_by_role("link", name="All wearings").click()
    page.get_by_role("combobox", name="Wearer").select_option(AWKWARD)
    expect(rows).to_have_count(1)
    see_text_stayed_text(page)
    assert zipfile.is_zipfile(download(page, "Export all their data"))
    report_csv = download(page, "Report as CSV").read_text()
    assert AWKWARD in report_csv
    assert "P01" not in report_csv
    with page.expect_popup() as report:
        page.get_by_role("link", name="Open report").click()
    expect(report.value.locator("body")).to_contain_text(AWKWARD)

    page.goto(f"{stage.url}/#history?wearing=9999")
    expect(page.locator("#history .notice")).to_contain_text("9999")


def wait_for_trace(page):
    """Until the chart's canvas has the accent's green on it; its axes are all grey."""
    page.locator("#history canvas").first.evaluate("""async (canvas) => {
        const hasGreen = () => canvas.getContext("2d")
            .getImageData(0, 0, canvas.width, canvas.height).data
            .some((red, at, all) => at % 4 == 0 && all[at + 3] == 255 && all[at + 1] > red + 80);
        for (let tries = 0; !hasGreen(); tries++) {
            if (tries == 600) throw new Error("the chart stayed empty");
            await new Promise((resolve) => setTimeout(resolve, 100));
        }
    }""")
