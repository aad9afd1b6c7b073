import os
import subprocess

import pytest
from playwright.sync_api import expect

from edgeadapt.errors import NotFound
from tests.dashboard.stage import IMU, staged
from tests.dashboard.steps import see_text_stayed_text

NO_PROXY = {"no_proxy": "*"}


def test_the_reference_lists_every_route_fits_a_phone_and_can_be_tried(page, tmp_path):
    with staged(tmp_path, IMU) as stage:
        paths = stage.client.request("GET", "/openapi.json")["paths"]
        page.goto(f"{stage.url}/docs")
        expect(page.locator("details")).to_have_count(sum(map(len, paths.values())))
        route = page.locator("details", has=page.get_by_text("/v1/activity", exact=True))
        route.locator("summary").click()
        expect(route).to_contain_text("confidence number or nullFrom 0 to 1")
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        see_text_stayed_text(page)
        marker = page.locator("pre", has_text="-X POST").filter(has_text="/v1/markers")
        subprocess.run(marker.inner_text(), shell=True, check=True, env=os.environ | NO_PROXY)
        assert stage.client.request("GET", "/v1/markers")[0]["note"] == "Exercises begin"
        route.get_by_label("sensor").fill("imu")
        with page.expect_popup() as answer:
            route.get_by_role("button", name="Try it").click()
        expect(answer.value.locator("body")).to_contain_text('"state":"not_taught"')


def test_only_the_dashboards_own_files_are_served(tmp_path):
    with staged(tmp_path, IMU) as stage:
        for name in ("missing.js", "../app.py", "js"):
            with pytest.raises(NotFound, match="no such file"):
                stage.client.request("GET", f"/static/{name}")
