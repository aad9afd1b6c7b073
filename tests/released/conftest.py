import gzip
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("0.1.0")
"""Written by that release itself, through tools/freeze_release.py. Never edit or remake these."""


def thaw(state_dir):
    state_dir.mkdir(parents=True)
    packed = (FROZEN / "edgeadapt.db.gz").read_bytes()
    (state_dir / "edgeadapt.db").write_bytes(gzip.decompress(packed))
    return state_dir


@pytest.fixture
def state_dir(tmp_path):
    return thaw(tmp_path / "state")
