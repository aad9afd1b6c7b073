import re
import signal

from playwright.sync_api import expect

from tests.dashboard.stage import AWKWARD, IMU, PAD, TOKEN, staged
from tests.dashboard.steps import (
    card_of,
    fill_in,
    flexion_of,
    press,
    prompt_of,
    see_accepted,
    see_text_stayed_text,
    verdict_of,
)
from tests.support.daemon import serving, wait_for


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
        expect(pad.get_by_text("Not being worn")).to_be_visible()
        expect(flexion_of(pad)).to_be_hidden()
        expect(pad.locator(".limb .pointer")).to_be_hidden()


def is_drawn_as_served(stage, card, held_deg):
    served_deg = stage.client.angle()["flexion_deg"]
    turn_deg = float(card.locator(".limb .pointer").get_attribute("transform")[7:-1])
    shown_deg = float(flexion_of(card).inner_text().rstrip("°"))
    is_held = stage.wearers["pad"].body.truth["flexion_deg"] == held_deg
    return is_held and abs(shown_deg - served_deg) < 3 and abs(-turn_deg - served_deg) < 3


def test_scales_are_set_and_undone_one_at_a_time_and_names_are_never_guessed(page, tmp_path):
    with staged(tmp_path, PAD) as stage:
        page.goto(stage.url)
        pad, undo = card_of(page, "pad"), page.get_by_role("button", name="Undo")
        expect(undo).to_be_disabled()
        press(pad, "Calibrate")
        fill_in(page, "Start", Wearer="Ibis")
        see_accepted(page)

        press(pad, "Calibrate")
        page.get_by_label("A stated range").check()
        fill_in(page, "Start", Wearer="ibis", Least_flexion="135", Greatest_flexion="18")
        expect(page.get_by_text("Do you mean Ibis?")).to_be_visible()
        press(page, "Yes, the same")
        fill_in(page, "Start")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(re.compile(r"\w"))
        fill_in(page, "Start", Least_flexion="18", Greatest_flexion="135")
        see_accepted(page)
        stated = stage.client.angle()
        assert (stated["wearer"], stated["scale_source"]) == ("Ibis", "stated")

        stage.prompted_speed = 4.0  # Or the simulated wearer would be slow to take up a pose.
        press(pad, "Calibrate")
        page.get_by_label("Held poses").check()
        fill_in(page, "Start", First_pose="20", Second_pose="90")
        see_accepted(page)
        expect(pad.get_by_text("Scale from held poses")).to_be_visible()
        undo.dblclick(delay=150)
        expect(page.locator("#toast")).to_contain_text("in force: Scale from a stated range")
        expect(undo).to_be_enabled()
        assert stage.client.angle()["calibration"] == stated["calibration"]

        stage.prompted_speed = 10.0
        press(pad, "Calibrate")
        fill_in(page, "Start", Wearer="")
        see_accepted(page)
        assert stage.client.angle()["wearer"] is None

        press(pad, "Calibrate")
        page.get_by_label("Wearer", exact=True).fill("ibis")
        page.get_by_label("No, this is someone else").check()
        fill_in(page, "Start")
        see_accepted(page)
        assert stage.client.angle()["wearer"] == "ibis"


def test_teaching_is_prompted_refused_in_every_tab_added_to_and_undone(page, tmp_path):
    with staged(tmp_path, IMU) as stage:
        stage.prompted_speed = 0.1
        page.goto(stage.url)
        imu, prompt, form = card_of(page, "imu"), prompt_of(page), page.get_by_role("dialog")
        press(imu, "Calibrate")
        fill_in(page, "Start")
        expect(form.get_by_role("alert")).to_have_text(re.compile(r"^No activities[^-`:]+$"))
        press(form, "Close")
        press(imu, "Teach")
        fill_in(page, "Start", Activities="walk, " + "s" * 65)
        expect(form.get_by_role("alert")).to_contain_text("Activities: it should have at most 64")
        fill_in(page, "Start", Activities="walk, sit")
        expect(prompt).to_contain_text("Get ready, 1 of 2")
        expect(prompt.get_by_role("heading")).to_contain_text("walk")
        expect(prompt.get_by_role("timer")).to_have_text(re.compile("^[123]s$"))

        page.reload()
        press(imu, "Enlarge")
        press(prompt, "Cancel")
        expect(page.locator("#toast")).to_contain_text("Cancelled")

        press(imu, "Teach")
        fill_in(page, "Start", Wearer="P07", Activities=f"{AWKWARD}, sit")
        expect(verdict_of(page)).to_contain_text(f"cannot act out '{AWKWARD}'")
        page.reload()
        expect(imu).to_contain_text(re.compile("P07's calibration was refused. .*cannot act out"))
        see_text_stayed_text(page)
        with page.expect_request(lambda request: request.method == "POST") as again:
            press(imu, "Try again")
        asked = again.value.post_data_json
        assert (asked["wearer"], asked["teach"]) == ("P07", [AWKWARD, "sit"])
        press(verdict_of(page), "Close")

        press(imu, "Teach")
        stage.prompted_speed, stage.idle_speed = 30.0, 5.0
        fill_in(page, "Start", Wearer="P07", Activities="walk,sit")
        see_accepted(page)
        expect(imu.get_by_text("was refused")).to_be_hidden()
        for name in ("sit", "walk"):
            stage.wearers["imu"].routine = [name]
            expect(imu.get_by_role("status", name="Activity")).to_have_text(name)

        lanes = imu.locator(".lanes bdi")
        press(imu, "Teach")
        form.get_by_label("Activities", exact=True).fill("run, sit")
        expect(form).to_contain_text("Adds run. Replaces sit. Keeps walk.")
        form.get_by_label("Start afresh").check()
        expect(form).to_contain_text("Drops walk.")
        form.get_by_label("Start afresh").uncheck()
        fill_in(page, "Start", Activities="run")
        see_accepted(page)
        wait_for(lambda: {*lanes.all_inner_texts()} == {"walk", "sit", "run", "unknown"})
        press(imu, "Undo")
        expect(lanes).to_have_text(["walk", "sit", "unknown"])

        stage.end_wearing("imu")
        expect(imu.get_by_text("Who is wearing it?", exact=True)).to_be_visible()
        expect(imu.get_by_text("Not taught yet")).to_be_hidden()
        press(imu, "P07")
        see_accepted(page)
        assert stage.client.activity()["wearer"] == "P07"


def test_an_outage_shows_its_true_cause_and_the_page_comes_through_a_restart(page, tmp_path):
    with serving(tmp_path, config={"sensors": [IMU]}) as daemon:
        page.goto(daemon.url)
        imu, alert = card_of(page, "imu"), page.locator("#offline")
        imu.get_by_text("Raw signal and link").click()
        rate = imu.get_by_text(re.compile(r"^[\d.]+ Hz$"))
        expect(rate).to_be_visible()
        page.context.set_offline(True)
        expect(alert).to_contain_text("This device is offline")
        expect(rate).to_be_hidden()
        expect(imu.get_by_text("Check that the sensor")).to_be_hidden()
        page.context.set_offline(False)
        expect(imu.get_by_text("Streaming")).to_be_visible()

        press(imu, "Teach")
        fill_in(page, "Start", Activities="walk, sit")
        other_tab = page.context.new_page()
        other_tab.goto(daemon.url)
        press(other_tab, "Enlarge")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            expect(imu.get_by_text("No connection")).to_be_attached()
            expect(imu.get_by_text("Streaming")).to_have_count(0)
            expect(alert).to_contain_text("No answer from the daemon")
        finally:
            daemon.process.kill()
        expect(prompt_of(page)).to_contain_text("No answer from the daemon")
        press(prompt_of(page), "Cancel")
        expect(prompt_of(page)).to_have_count(0)
        expect(page.locator("#toast")).to_contain_text("could not be cancelled")

    page.get_by_role("link", name="History").click()
    expect(page.locator("#history")).to_contain_text("No answer from the daemon")
    unplugged = {"name": AWKWARD, "serial": str(tmp_path / "no-such-port")}
    port = daemon.url.rpartition(":")[2]
    with serving(tmp_path, "--port", port, config={"sensors": [unplugged]}):
        expect(verdict_of(other_tab)).to_contain_text("The daemon restarted")
        expect(page.get_by_text("No wearings yet")).to_be_visible()
        page.get_by_role("link", name="Live").click()
        board = card_of(page, AWKWARD)
        expect(board.get_by_text("No signal")).to_be_visible()
        expect(board.get_by_text("no-such-port").first).to_be_visible()
        expect(board.get_by_text("Simulated")).to_be_hidden()
        expect(page.get_by_text("The daemon restarted")).to_be_visible()
        expect(imu).to_have_count(0)
        expect(alert).to_be_hidden()
        see_text_stayed_text(page)


def test_cards_show_each_model_the_joint_and_the_battery(page, tmp_path):
    knee = PAD | {"name": "sleeve", "models": ["stretch"], "joint": "knee", "side": "left"}
    with staged(tmp_path, PAD | {"models": ["elbow", "elbow-activity"]}, knee, IMU) as stage:
        stage.wearers["pad"].body.status.battery_percent = 12
        page.goto(stage.url)
        pad, sleeve = card_of(page, "pad"), card_of(page, "sleeve")
        expect(pad.get_by_text("Not calibrated")).to_be_visible()
        expect(pad.get_by_text("Not taught yet")).to_be_visible()
        expect(pad.get_by_text("Battery 12%")).to_be_visible()
        memory = page.locator(".device .facts div", has_text="Memory")
        expect(memory).to_contain_text(re.compile(r"\d [MG]B"))
        room = page.locator(".device .facts div", has_text="Room to record")
        expect(room).to_contain_text(re.compile(r"\d+ (days|year)"))
        see_text_stayed_text(page)

        expect(sleeve).to_contain_text(re.compile("Left knee.*Not measured yet"))
        expect(sleeve.locator(".limb")).to_have_attribute("data-joint", "knee")
        stage.prompted_speed = 0.1
        press(sleeve, "Calibrate")
        expect(page.get_by_role("combobox", name="On the shin")).to_have_value("imu")
        fill_in(page, "Start", Starting_flexion="15")
        expect(prompt_of(page)).to_contain_text(re.compile("knee.*15°"))
        expect(prompt_of(page).locator("[data-cue=start]")).to_be_visible()
        asked = stage.client.status()["sensors"][1]["calibrating"]["request"]
        assert (asked["reference"], asked["start_deg"]) == (["imu"], 15)


def test_a_token_is_asked_for_once_and_a_silent_sensor_with_no_model_is_shown(page, tmp_path):
    unplugged = {"name": "raw", "serial": str(tmp_path / "no-such-port"), "models": []}
    with staged(tmp_path, unplugged, token=TOKEN) as stage:
        assert page.goto(f"{stage.url}/?token=wrong").status == 401
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Open the dashboard")
        expect(page).to_have_url(f"{stage.url}/")
        page.reload()
        expect(card_of(page, "raw").get_by_text("no-such-port")).to_be_visible()
        expect(page.locator("#connection")).to_have_text("Connected")
        page.goto(f"{stage.url}/secure")
        expect(page.get_by_text("https: true")).to_be_visible()
