import pytest
from typer.testing import CliRunner

from edgeadapt.cli.app import app
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.angle.public_set import read_collection, read_splits


@pytest.fixture(scope="session")
def elbow():
    """The shipped model. It has seen every recording, so it serves for behaviour, not accuracy."""
    return read_model("elbow")


@pytest.fixture(scope="session")
def flexion(recordings):
    return read_collection(recordings, "flexion")


@pytest.fixture(scope="session")
def sports(recordings):
    return read_collection(recordings, "sports")


@pytest.fixture(scope="session")
def split(recordings):
    return read_splits(recordings)[0]


@pytest.fixture(scope="session")
def split_model_path(recordings, split, tmp_path_factory):
    """Trained by the command, with the default recipe, on five wearings."""
    path = tmp_path_factory.mktemp("angle") / "five.safetensors"
    files = [str(recordings / "elbow" / "flexion" / f"{name}.csv") for name in split[0]]
    flags = "--channels r1,r6 --label angle --convention interior --rate 50 --out"
    result = CliRunner().invoke(app, ["train", "angle", *files, *flags.split(), str(path)])
    assert result.exit_code == 0, result.exception
    return path
