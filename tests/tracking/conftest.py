import pytest

from tests.tracking.bench import BENDS, Bench


@pytest.fixture
def worn():
    bench = Bench()
    bench.calibrate(700 + BENDS, "ana")
    return bench
