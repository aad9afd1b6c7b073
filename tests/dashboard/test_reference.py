import pytest
from playwright.sync_api import expect

from edgeadapt.errors import NotFound
from tests.dashboard.stage import IMU, staged


def test_the_reference_lists_every_route_and_can_try_one(page, tmp_path):
    with staged(tmp_path, IMU) as stage:
        paths = stage.client.request("GET", "/openapi.json")["paths"]
        page.goto(f"{stage.url}/docs")
        expect(page.locator("details")).to_have_count(sum(map(len, paths.values())))
        route = page.locator("details", has=page.get_by_text("/v1/activity", exact=True))
        route.locator("summary").click()
        expect(route.get_by_role("row", name="confidence")).to_contain_text("number or null")
        route.get_by_label("sensor").fill("imu")
        with page.expect_popup() as answer:
            route.get_by_role("button", name="Try it").click()
        expect(answer.value.locator("body")).to_contain_text('"state":"not_taught"')


def test_only_the_dashboards_own_files_are_served(tmp_path):
    with staged(tmp_path, IMU) as stage:
        for name in ("missing.js", "../app.py", "js"):
            with pytest.raises(NotFound, match="no such file"):
                stage.client.request("GET", f"/static/{name}")
