import json

import numpy as np
import pytest
import safetensors.numpy

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.model_file import read_model, write_model

VERSION_1 = {
    "format_version": 1,
    "kind": "angle",
    "channel_sets": [["r1", "r6"]],
    "units": "counts",
    "rate_hz": 50.0,
    "credit": "",
    "settings": {},
}


def saved(tmp_path, header=VERSION_1, weight=1.0):
    path = tmp_path / "mine.safetensors"
    metadata = header and {"edgeadapt": json.dumps(header)}
    safetensors.numpy.save_file({"w": np.array([weight], np.float32)}, path, metadata)
    return path


def test_version_1_opens_and_keeps_its_identity_when_copied(tmp_path):
    model = read_model(saved(tmp_path))
    write_model(tmp_path / "copy.safetensors", model)
    assert read_model(tmp_path / "copy.safetensors").digest == model.digest
    assert read_model(saved(tmp_path, weight=2.0)).digest != model.digest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"header": VERSION_1 | {"format_version": 2}}, "Upgrade edgeadapt"),
        ({"header": VERSION_1 | {"rate_hz": 0}}, "rate_hz"),
        ({"header": None}, "no edgeadapt header"),
        ({"weight": np.nan}, "not finite"),
    ],
)
def test_unusable_models_are_refused(tmp_path, arguments, message):
    with pytest.raises(EdgeAdaptError, match=message):
        read_model(saved(tmp_path, **arguments))


def test_a_truncated_model_is_refused(tmp_path):
    path = saved(tmp_path)
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(EdgeAdaptError, match=r"mine\.safetensors is not a usable model"):
        read_model(path)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(RuntimeError), replacing(path) as draft:
        draft.write_text("half")
        raise RuntimeError
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("depth", [150, 199, 230, 600, 100_000])
def test_a_deeply_nested_header_is_read_or_refused(tmp_path, depth):
    path = tmp_path / "deep.safetensors"
    header = json.dumps(VERSION_1 | {"settings": {"a": "HERE"}})
    metadata = {"edgeadapt": header.replace('"HERE"', "[" * depth + "]" * depth)}
    safetensors.numpy.save_file({"w": np.ones(1)}, path, metadata)
    try:
        assert read_model(path).digest and depth < 200
    except EdgeAdaptError as error:
        assert "not a usable model file: recursion limit" in str(error)
