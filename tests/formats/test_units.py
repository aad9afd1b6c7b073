import math

import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.units import find_unit, parse_units


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("m/s^2", ["M/S²", "m/s/s", "m s^-2", "m/sec^2", "m·s⁻²"]),
        ("deg/s", ["°/s", "dps", "deg/sec", "degrees/second"]),
        ("rad/s", ["rad/sec", "Radians/s"]),
        ("uV", ["µV", "μV", "microvolts"]),
        ("g", [" G "]),
    ],
)
def test_usual_spellings_are_one_unit(name, spellings):
    assert {find_unit(each).name for each in spellings} == {name}


def test_times_and_angles_are_none_of_ours():
    assert not any(map(find_unit, ["ms", "s", "deg", "uT", ""]))


def test_each_kind_of_channel_has_its_unit_in_any_order():
    units = parse_units("dps, m/s^2")
    assert 9.80665 * units["acceleration"].size == pytest.approx(1)
    assert 180 * units["rotation"].size == pytest.approx(math.pi)
    assert parse_units(None) == {}


@pytest.mark.parametrize(("stated", "complaint"), [("g,mg", "contradict"), ("g,rpm", "'rpm'")])
def test_contradictions_and_strange_units_are_refused(stated, complaint):
    with pytest.raises(EdgeAdaptError, match=complaint):
        parse_units(stated)
