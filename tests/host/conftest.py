import pytest


@pytest.fixture
def root(tmp_path):
    """A folder that stands for /."""
    folder = tmp_path / "root"
    folder.mkdir()
    return folder


@pytest.fixture
def put(root):
    def write(relative, text=""):
        path = root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write
