from contextlib import ExitStack, closing

import pytest

from tests.support.recording import Clock, Feed, open_recorder


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def start(tmp_path, clock):
    """Starts a recorder on `tmp_path`, as a daemon does each time that it runs."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(open_recorder(tmp_path, clock, **settings))
        )


@pytest.fixture
def recorder(start):
    return start()


@pytest.fixture
def pad(recorder, clock):
    return Feed(recorder, clock)
