import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.dashboard.conftest import FLAGS
from tests.store.reading import report


def test_each_printed_part_repeats_its_wearers_name_as_a_table_header(pad, recorder):
    program = shutil.which("chromium") or pytest.skip("needs Chromium: apt-get install chromium")
    pad.open("ana")
    pad.bend(3)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=FLAGS).new_page()
        page.set_content(report(recorder, "html"))
        assert not page.locator(".running").first.is_visible()
        page.emulate_media(media="print")
        headers = page.locator("section > :first-child, footer > :first-child").evaluate_all(
            "all => all.map(each => [each.textContent, getComputedStyle(each).display])"
        )
    assert headers == [["ana", "table-header-group"]] * 2
