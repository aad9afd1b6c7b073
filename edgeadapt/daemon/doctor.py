"""The checks of `edgeadapt doctor`, chosen by what the config needs."""

import asyncio
import os
import pwd
import shutil
from collections.abc import Iterator
from pathlib import Path

from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.sensor import load_estimators
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import read_settings
from edgeadapt.host import board_checks
from edgeadapt.host.board import detect_board
from edgeadapt.host.findings import Finding
from edgeadapt.host.ports import check_port
from edgeadapt.host.unit import (
    CONFIG_PATH,
    SERVICE_USER,
    STATE_DIR,
    UNIT_PATH,
    is_hidden,
    this_installation,
)
from edgeadapt.sensors.links.bluez import check_adapters
from edgeadapt.store.capacity import raw_days_left
from edgeadapt.store.clock import read_clock

_ROOT = Path("/")


def examine(config_path: Path | None) -> Iterator[Finding]:
    """With no path: the service, if it is installed, or else a plain `edgeadapt serve`."""
    is_service = config_path in (None, CONFIG_PATH) and UNIT_PATH.exists()
    finding, config = check_config(CONFIG_PATH if is_service else config_path, is_service)
    yield finding
    if is_service:
        yield board_checks.check_service()
        yield board_checks.check_journal(_ROOT)
    if config:
        yield from _check_bluetooth(config)
        yield from _check_access(config, is_service)
    yield board_checks.check_board(detect_board())
    yield board_checks.check_clock(read_clock().is_set)
    state_dir = STATE_DIR if is_service else (config or DaemonConfig()).state_dir
    yield board_checks.check_disk(state_dir)
    if config and os.access(state_dir, os.X_OK):
        days = raw_days_left(state_dir, config.store, [each.name for each in config.sensors])
        yield from [] if days is None else [board_checks.check_days_left(days)]
    yield board_checks.check_memory(_ROOT)
    yield board_checks.check_power(_ROOT)
    yield board_checks.check_temperature()


def check_config(path: Path | None, is_service: bool) -> tuple[Finding, DaemonConfig | None]:
    """The config comes back if it could be read, even if it would not work."""
    if path and is_service and path.parent.exists() and not os.access(path.parent, os.X_OK):
        remedy = "Run `sudo edgeadapt doctor` to check it, and the sensors that it names."
        return Finding("config", "warning", f"only root may read {path}", remedy), None
    config = None
    try:
        config = read_settings(path, DaemonConfig) if path else DaemonConfig()
        config.http.read_token()
        config.http.read_token("read_only_token")
        for sensor in config.sensors:
            load_estimators(sensor)
    except EdgeAdaptError as error:
        return Finding("config", "failed", str(error)), config
    if is_service and (unseen := _files_hidden_from_service(config)):
        remedy = f"Copy it into {CONFIG_PATH.parent}, and name it there."
        return Finding("config", "failed", f"the service cannot see {unseen[0]}", remedy), config
    if (https := config.http.https) and not https.certificate and not shutil.which("openssl"):
        remedy = "Run `sudo apt install openssl`, or give http.https a certificate of your own."
        return Finding("config", "failed", "HTTPS needs openssl for a certificate", remedy), config
    sensors = ", ".join(
        f"{each.name} ({', '.join(each.models) or 'no model'})" for each in config.sensors
    )
    return Finding("config", "ok", f"{path or 'the defaults'}: {sensors}"), config


def _files_hidden_from_service(config: DaemonConfig) -> list[Path]:
    files = [config.http.token_file, config.http.read_only_token_file]
    if https := config.http.https:
        files += [https.certificate, https.key]
    for sensor in config.sensors:
        files += [sensor.replay.file if sensor.replay else None, *map(Path, sensor.models)]
    bound = this_installation().folders
    return [
        file
        for file in files
        if file and is_hidden(file) and not any(map(file.is_relative_to, bound))
    ]


def _check_access(config: DaemonConfig, is_service: bool) -> list[Finding]:
    ports = [sensor.serial.port for sensor in config.sensors if sensor.serial]
    try:
        user = pwd.getpwnam(SERVICE_USER) if is_service else pwd.getpwuid(os.geteuid())
    except KeyError:
        remedy = "Run `sudo edgeadapt install-service`, which makes one for the service."
        return [
            Finding("port", "failed", "the daemon's user has no account", remedy) for _ in ports
        ]
    findings = [check_port(port, user, _ROOT) for port in ports]
    if folder := config.store.backup_dir:
        findings.append(board_checks.check_backups(folder, user, is_service))
    return findings


def _check_bluetooth(config: DaemonConfig) -> list[Finding]:
    wanted = [sensor.ble.adapter for sensor in config.sensors if sensor.ble]
    return asyncio.run(check_adapters(wanted)) if wanted else []
