import re

from playwright.sync_api import expect

from tests.dashboard.phone import Phone
from tests.dashboard.stage import AWKWARD, HTTPS, PAD, PI, TOKEN, staged
from tests.dashboard.steps import card_of, fill_in, press, prompt_of, see_text_stayed_text
from tests.support.daemon import wait_for


def see_step(page, title, button):
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.get_by_role("button")).to_have_text([button] if button else [])
    see_text_stayed_text(page)


def lock_screen(page, is_locked):
    page.evaluate(
        """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        is_locked,
    )


def exercise_of(stage):
    return stage.client.status()["sensors"][0]["exercise"]


def cancel_elsewhere(page, stage):
    expect(prompt_of(page)).to_be_visible()
    stage.client.cancel(stage.client.status()["sensors"][0]["calibrating"]["id"])


def test_a_plan_is_set_and_its_wearer_measures_exercises_and_is_checked(page, tmp_path):
    with staged(tmp_path, PAD | {"side": "left"}, token=TOKEN, https=HTTPS) as stage:
        wearer = stage.wearers["pad"]
        paired = stage.client.request("POST", "/v1/pairings", body={"wearer": AWKWARD})
        page.goto(f"{stage.url}/?token={TOKEN}")
        press(card_of(page, "pad"), "Plan")
        plan = {"Zone_from": "90", "Hold": "0.2", "Repetitions": "3", "Sets": "2"}
        fill_in(page, "Save", Zone_to="80", **plan)
        expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(re.compile("^[^_]+$"))
        fill_in(page, "Save", Zone_to="155")
        expect(card_of(page, "pad")).to_contain_text(
            "between 90° and 155°, and hold for 0.2 seconds"
        )

        phone = Phone(page, flexion_at=None)
        wearer.holds_phone, wearer.routine = True, []
        address = paired["url"].replace("127.0.0.1", PI)
        page.goto(address)
        see_step(page, "Put the sensor on your left elbow", "It is on")
        assert "token" not in page.url
        page.get_by_role("button").dblclick(delay=50)
        see_step(page, "Measure with this phone", "Measure")
        stage.prompted_speed = 0.5
        press(page, "Measure")
        expect(prompt_of(page).locator(".phone")).to_be_visible()
        prompt_of(page).get_by_role("button").dblclick()
        see_step(page, "Measure with this phone", "Measure")
        press(page, "Measure")
        cancel_elsewhere(page, stage)
        see_step(page, "That did not work", "Try again")
        stage.prompted_speed = 10.0
        press(page, "Try again")
        see_step(page, "Bend into the green zone", "Finish")
        assert stage.client.angle()["scale_source"] == "measured"
        expect(page.locator(".limb .target")).to_be_visible()

        wearer.routine = ["20"]
        lock_screen(page, True)
        locks = phone.heard["locks"]
        wearer.routine = []
        wait_for(lambda: exercise_of(stage)["done_today"])
        wearer.routine = ["20"]
        lock_screen(page, False)
        expect(page.get_by_role("timer")).to_have_text(re.compile("^[12]of 3$"))
        assert phone.heard["locks"] > locks > 0
        assert "Bend into the green zone" in " ".join(phone.heard["said"])

        page.context.set_offline(True)
        see_step(page, "No connection", None)
        page.context.set_offline(False)
        see_step(page, "Bend into the green zone", "Finish")
        page.reload()
        see_step(page, "Bend into the green zone", "Finish")
        wearer.routine = []
        see_step(page, "Well done", "Start again")
        expect(page.get_by_text("1 set left to do today")).to_be_visible()

        stage.shift("pad")
        stage.prompted_speed, stage.idle_speed = 0.5, 4.0
        wait_for(lambda: stage.client.angle()["wearing"] is None)
        wait_for(lambda: wearer.body.truth["flexion_deg"])
        stage.idle_speed = 1.0
        page.reload()
        for label in ("Start again", "It is on", "Measure"):
            press(page, label)
        cancel_elsewhere(page, stage)
        stage.prompted_speed = 10.0
        press(page, "Go on without measuring")
        see_step(page, "Bend into the green zone", "Finish")
        assert stage.client.angle()["scale_source"] == "remembered"

        page.goto(address.partition("wear")[0])
        expect(page).to_have_url(re.compile("/wear$"))
        stage.client.request("DELETE", "/v1/pairings", {"wearer": AWKWARD})
        see_step(page, "Scan your code", None)
        page.goto(address)
        see_step(page, "Scan your code", None)

        wearer.routine = ["60"]
        page.goto(stage.url)
        before = stage.client.angle()["calibration"]
        press(card_of(page, "pad"), "Check")
        page.get_by_label("Goniometer's").fill("62")
        toast = page.locator("#toast")

        def is_saved():
            """It is refused until the arm has come to rest."""
            with page.expect_response(re.compile("v1/checks")) as answer:
                press(page, "Save")
            return answer.value.ok

        wait_for(is_saved, every_s=0.5)
        expect(toast).to_have_text(re.compile(r"goniometer read 62°, and the sensor [4-7]\d°"))
        assert stage.client.angle()["calibration"] == before


def test_a_wearer_with_two_sensors_is_asked_which(page, tmp_path):
    pads = [PAD | {"name": f"pad {side}", "side": side} for side in ("left", "right")]
    with staged(tmp_path, *pads, token=TOKEN, https=HTTPS) as stage:
        page.goto(stage.client.request("POST", "/v1/pairings", body={"wearer": "P07"})["url"])
        page.get_by_role("link", name="Right elbow").click()
        see_step(page, "Put the sensor on your right elbow", "It is on")
        press(page, "It is on")
        press(page, "Measure")
        expect(page.get_by_text("This device reports no movement")).to_be_visible()
