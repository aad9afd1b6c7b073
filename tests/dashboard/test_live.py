import re
import signal

from playwright.sync_api import expect

from tests.dashboard.stage import AWKWARD, IMU, PAD, staged
from tests.dashboard.steps import (
    card_of,
    fill_in,
    press,
    prompt_of,
    see_accepted,
    see_text_stayed_text,
)
from tests.support.daemon import serving, wait_for

TOKEN = "0123456789abcdef"


def flexion_of(card):
    return card.get_by_role("status", name="Flexion")


def test_a_wearer_calibrates_sees_the_arm_move_and_loses_it_with_the_pad(page, tmp_path):
    with staged(tmp_path, PAD, IMU) as stage:
        page.goto(stage.url)
        pad = card_of(page, "pad")
        expect(page.get_by_text("Not a medical device")).to_be_attached()
        expect(pad.get_by_text("Simulated")).to_be_visible()
        expect(pad.get_by_text("Not calibrated")).to_be_visible()
        expect(card_of(page, "imu").get_by_text("Not taught yet")).to_be_visible()
        expect(flexion_of(pad)).to_be_hidden()

        press(pad, "Choose wearer")
        fill_in(page, "Start", Wearer=AWKWARD)
        see_accepted(page)
        expect(pad.get_by_role("button", name=AWKWARD)).to_be_visible()
        expect(pad.get_by_text(re.compile(r"True angle \d+°"))).to_be_visible()
        expect(pad.locator("dd").first).to_have_text(re.compile(r"^[1-9]"))

        for held_deg in (120, 60):
            stage.wearers["pad"].routine = [str(held_deg)]
            wait_for(lambda held_deg=held_deg: is_drawn_as_served(stage, pad, held_deg))

        press(pad, "Add marker")
        fill_in(page, "Add", Note=AWKWARD)
        expect(page.get_by_text(f"Marker: {AWKWARD}")).to_be_attached()
        see_text_stayed_text(page)

        stage.shift("pad")
        expect(pad.get_by_text("Taken off")).to_be_visible()
        expect(flexion_of(pad)).to_be_hidden()
        expect(pad.locator(".limb .pointer")).to_be_hidden()


def is_drawn_as_served(stage, card, held_deg):
    served_deg = stage.client.angle()["flexion_deg"]
    turn_deg = float(card.locator(".limb .pointer").get_attribute("transform")[7:-1])
    shown_deg = float(flexion_of(card).inner_text().rstrip("°"))
    is_held = stage.wearers["pad"].body.truth["flexion_deg"] == held_deg
    return is_held and abs(shown_deg - served_deg) < 3 and abs(-turn_deg - served_deg) < 3


def test_a_stated_range_and_held_poses_set_the_scale_and_undo_restores_it(page, tmp_path):
    with staged(tmp_path, PAD) as stage:
        page.goto(stage.url)
        pad = card_of(page, "pad")
        press(pad, "Calibrate")
        page.get_by_label("A measured range").check()
        fill_in(page, "Start", Least_flexion="135", Greatest_flexion="18")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(re.compile(r"\w"))
        fill_in(page, "Start", Least_flexion="18", Greatest_flexion="135")
        see_accepted(page)
        expect(pad.get_by_text("Scale from a stated range")).to_be_visible()
        press(pad, "Undo")
        expect(page.locator("#toast")).to_contain_text("no earlier calibration")

        stage.prompted_speed = 4.0  # Or the simulated wearer would be slow to take up a pose.
        press(pad, "Calibrate")
        page.get_by_label("Held poses").check()
        fill_in(page, "Start", First_pose="20")
        see_accepted(page)
        expect(pad.get_by_text("Scale from held poses")).to_be_visible()
        press(pad, "Undo")
        expect(pad.get_by_text("Scale from a stated range")).to_be_visible()


def test_teaching_counts_down_can_be_cancelled_and_ends_in_recognition(page, tmp_path):
    with staged(tmp_path, IMU) as stage:
        stage.prompted_speed = 0.1
        page.goto(stage.url)
        imu, prompt = card_of(page, "imu"), prompt_of(page)
        press(imu, "Teach")
        fill_in(page, "Start", Activities="walk, sit")
        expect(prompt).to_contain_text("Get ready, 1 of 2")
        expect(prompt.get_by_role("heading")).to_contain_text("walk")
        expect(prompt.get_by_role("timer")).to_have_text(re.compile("^[123]s$"))

        page.reload()
        press(imu, "Enlarge")
        press(prompt, "Cancel")
        expect(prompt.get_by_role("heading")).to_have_text("Cancelled")
        press(prompt, "Close")

        press(imu, "Teach")
        fill_in(page, "Start", Activities=f"{AWKWARD}, sit")
        expect(prompt.get_by_role("heading")).to_have_text("Refused")
        expect(prompt).to_contain_text(f"cannot act out '{AWKWARD}'")
        see_text_stayed_text(page)
        press(prompt, "Close")

        press(imu, "Teach")
        stage.prompted_speed, stage.idle_speed = 30.0, 5.0
        fill_in(page, "Start", Activities="walk,sit")
        see_accepted(page)
        for name in ("sit", "walk"):
            stage.wearers["imu"].routine = [name]
            expect(imu.get_by_role("status", name="Activity")).to_have_text(name)


def test_a_frozen_daemon_looks_dead_and_the_page_follows_it_through_a_restart(page, tmp_path):
    with serving(tmp_path, config={"sensors": [IMU]}) as daemon:
        page.goto(daemon.url)
        imu = card_of(page, "imu")
        expect(imu.get_by_text("Streaming")).to_be_visible()
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            expect(imu.get_by_text("No connection")).to_be_visible()
            expect(imu.get_by_text("Streaming")).to_be_hidden()
            expect(page.get_by_role("alert")).to_contain_text("reconnects by itself")
        finally:
            daemon.process.send_signal(signal.SIGCONT)

    unplugged = {"name": AWKWARD, "serial": str(tmp_path / "no-such-port")}
    port = daemon.url.rpartition(":")[2]
    with serving(tmp_path, "--port", port, config={"sensors": [unplugged]}):
        board = card_of(page, AWKWARD)
        expect(board.get_by_text("No signal")).to_be_visible()
        expect(board.get_by_text("no-such-port")).to_be_visible()
        expect(board.get_by_text("Simulated")).to_be_hidden()
        expect(imu).to_have_count(0)
        expect(page.get_by_role("alert")).to_be_hidden()
        see_text_stayed_text(page)


def test_a_pad_with_two_models_shows_both_and_its_battery(page, tmp_path):
    with staged(tmp_path, PAD | {"models": ["elbow", "elbow-activity"]}) as stage:
        stage.wearers["pad"].body.status.battery_percent = 12
        page.goto(stage.url)
        pad = card_of(page, "pad")
        expect(pad.get_by_text("Not calibrated")).to_be_visible()
        expect(pad.get_by_text("Not taught yet")).to_be_visible()
        expect(pad.get_by_text("Battery 12%")).to_be_visible()
        pad.get_by_text("Raw signal and link").click()
        expect(pad.get_by_text(re.compile(r"^[\d.]+ Hz$"))).to_be_visible()
        memory = page.locator(".device .facts div", has_text="Memory")
        expect(memory).to_contain_text(re.compile(r"\d [MG]B"))
        see_text_stayed_text(page)


def test_a_token_is_needed_once_and_leaves_the_address(page, tmp_path):
    with staged(tmp_path, IMU, token=TOKEN) as stage:
        assert page.goto(stage.url).status == 401
        page.goto(f"{stage.url}/?token={TOKEN}")
        expect(page).to_have_url(f"{stage.url}/")
        page.reload()
        expect(card_of(page, "imu").get_by_text("Not taught yet")).to_be_visible()
