import pytest

from tests.mqtt.broker import Broker


@pytest.fixture
def broker(tmp_path):
    """Not yet started."""
    broker = Broker(tmp_path)
    yield broker
    broker.stop()
