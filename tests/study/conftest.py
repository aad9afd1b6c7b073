import gc

import pytest

from tests.store.conftest import clock, pad, recorder, start
from tests.study.home import Home
from tools.virtual_time import virtual_time

__all__ = ["clock", "pad", "recorder", "start"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    with virtual_time() as runner:
        home = Home(tmp_path, runner, monkeypatch)
        yield home
        home.stop()
    gc.unfreeze()
