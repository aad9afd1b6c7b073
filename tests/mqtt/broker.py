"""A real mosquitto on loopback, and a subscriber that keeps what it hears."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.daemon import wait_for


@dataclass(frozen=True)
class Heard:
    topic: str
    text: str
    retained: bool

    @property
    def json(self):
        return json.loads(self.text)


class Broker:
    """It keeps nothing across a restart, retained messages included."""

    def __init__(self, folder):
        # Debian puts it in /usr/sbin, which is not on an ordinary user's PATH.
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if self._program is None:
            pytest.skip("needs mosquitto: apt-get install mosquitto")
        self._folder = folder
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, *settings):
        config = self._folder / "mosquitto.conf"
        # Started by root it would otherwise become a user who cannot read the test's folder.
        lines = ["user root", f"listener {self.port} 127.0.0.1", *settings]
        config.write_text("\n".join(lines if settings else [*lines, "allow_anonymous true"]))
        self._process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(self._is_listening)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def listening(self):
        """Yields a list that grows: first what is retained, then all that is published."""
        heard, subscribed = [], []
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: heard.append(
            Heard(message.topic, message.payload.decode(), message.retain)
        )
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            wait_for(lambda: subscribed)
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()

    def _is_listening(self):
        assert self._process.poll() is None, "mosquitto refused its config"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


def on(heard, topic, at_least=1):
    """Waits for messages on a topic."""

    def enough():
        found = [message for message in heard if message.topic == topic]
        return len(found) >= at_least and found

    return wait_for(enough)
