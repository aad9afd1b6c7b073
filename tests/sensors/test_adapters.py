"""The choice of a Bluetooth adapter and of a port's name, which links and `doctor` share."""

import pytest

from edgeadapt.host.bluetooth import blocks_to_lift
from edgeadapt.host.ports import lasting_name
from edgeadapt.sensors.links.bluez import check_adapters
from tests.sensors.running import in_event_loop, ramp, running
from tests.support.wire_formats import pad_frames

ADDRESSES = {"hci0": "B8:27:EB:00:00:01", "hci1": "DC:F3:70:00:00:02"}


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def kernel_has(root, dongle, blocked=()):
    """Lays out sysfs as Linux does."""
    for number, name in enumerate(ADDRESSES):
        bus = "xhci/usb1/1-1/1-1:1.0" if name == dongle else "serial0"
        switch = root / f"sys/devices/platform/{bus}/bluetooth/{name}/rfkill{number}"
        switch.mkdir(parents=True)
        files = {"name": name, "type": "bluetooth", "soft": int(name in blocked), "hard": 0}
        for file, text in files.items():
            (switch / file).write_text(f"{text}\n")
        link(root / "sys/class/bluetooth" / name, switch.parent)
        link(root / "sys/class/rfkill" / switch.name, switch)


@pytest.fixture
def pad(bluetooth):
    device = bluetooth.add_device("pad")
    device.stream(pad_frames(ramp(256)), 50, repeat=True)
    return device


@pytest.mark.parametrize(
    ("dongle", "wanted", "used"),
    [("hci0", None, "hci0"), ("hci1", None, "hci1"), ("hci0", ADDRESSES["hci1"], "hci1")],
)
@in_event_loop
async def test_usb_comes_first_unless_an_address_is_given(pad, tmp_path, dongle, wanted, used):
    kernel_has(tmp_path, dongle)
    async with running(preset="pad", ble={"adapter": wanted}) as run:
        await run.has_samples(1)
        [finding] = await check_adapters([wanted and wanted.lower()])
    assert pad.state()["adapter"] == used
    assert (finding.verdict, ADDRESSES[used] in finding.detail) == ("ok", True)


@in_event_loop
async def test_a_blocked_dongle_is_pointed_out_and_used_once_unblocked(
    bluetooth, pad, tmp_path, caplog
):
    kernel_has(tmp_path, "hci1", blocked=["hci1"])
    bluetooth.power(False, "hci1")
    assert blocks_to_lift(tmp_path) == [tmp_path / "sys/class/rfkill/rfkill1/soft"]
    by_default, by_address = await check_adapters([None, ADDRESSES["hci1"].lower()])
    assert (by_default.verdict, by_address.verdict) == ("warning", "failed")
    async with running(preset="pad") as run:
        await run.has_samples(1)
        assert pad.state()["adapter"] == "hci0"
        bluetooth.power(True, "hci1")
        pad.drop()
        await run.until(lambda: run.status.reconnects == 1)
    assert pad.state()["adapter"] == "hci1"
    for said in (by_default.remedy, by_address.detail, caplog.text):
        assert "sudo rfkill unblock 1" in said


def test_the_pis_radio_may_stay_blocked_beside_a_dongle(tmp_path):
    kernel_has(tmp_path, "hci0", blocked=["hci1"])
    assert blocks_to_lift(tmp_path) == []


@in_event_loop
async def test_a_missing_adapter_is_named_and_not_blamed_on_distance(bluetooth, pad):
    async with running(preset="pad", ble={"adapter": "hci1"}) as run:
        await run.has_samples(1)
        bluetooth.unplug("hci1")
        await run.says("There is no Bluetooth adapter hci1")
        assert ADDRESSES["hci0"] in run.status.detail
        bluetooth.unplug("hci0")
        await run.says("Plug one in")


@pytest.mark.parametrize(
    ("name", "is_unique"),
    [
        ("Arduino__www.arduino.cc__0043_85735313932351E0A1B1-if00", True),
        ("FTDI_FT231X_USB_UART_DM00Q0QN-if00-port0", True),
        ("Espressif_USB_JTAG_serial_debug_unit_F4:12:FA:59:0B:3C-if00", True),
        ("Silicon_Labs_CP2102N_USB_to_UART_Bridge_Controller_3e7a91c2d15bec11-if00-port0", True),
        ("Silicon_Labs_CP2102_USB_to_UART_Bridge_Controller_0001-if00-port0", False),
        ("Prolific_Technology_Inc._USB-Serial_Controller_D-if00-port0", False),
        ("Prolific_Technology_Inc._USB-Serial_Controller-if00-port0", False),
        ("1a86_USB2.0-Serial-if00-port0", False),
        ("1a86_USB_Serial-if00-port0", False),
        ("FTDI_FT232R_USB_UART_A50285BI-if00-port0", False),
        ("FTDI_FT232R_USB_UART_00000000-if00-port0", False),
        ("FTDI_FT232R_USB_UART_AB0TWINS-if00-port0", False),
    ],
)
def test_a_port_goes_by_its_socket_unless_its_serial_number_is_unique(tmp_path, name, is_unique):
    port = tmp_path / "dev/ttyUSB0"
    by_id = link(tmp_path / f"dev/serial/by-id/usb-{name}", port)
    by_path = link(tmp_path / "dev/serial/by-path/platform-usb-0:1.1:1.0-port0", port)
    for socket in ("1-1", "1-2"):
        (tmp_path / "sys/bus/usb/devices" / socket).mkdir(parents=True)
        (tmp_path / "sys/bus/usb/devices" / socket / "serial").write_text("AB0TWINS\n")
    for given in (port, by_id):
        assert lasting_name(given, tmp_path) == (by_id if is_unique else by_path)
    assert lasting_name(by_path, tmp_path) == by_path
