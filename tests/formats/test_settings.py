import pytest

from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import read_settings

CLEAN = "sensors:\n  - name: pad\n    preset: pad\n    rate_hz: 62.5\nhttp:\n  port: 9000\n"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{level}: &a{level} [{f'*a{level - 1},' * 9}]\n" for level in range(1, 9)
)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    return read_settings(tmp_path / "config.yaml", DaemonConfig)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "utf-16"),
        ("# Ellbogen für zu Hause\n" + CLEAN, "utf-8"),
        (CLEAN.replace("sensors", "Sensors").replace("rate_hz", "Rate-Hz"), "utf-8"),
        (CLEAN.replace("62.5", "62,5"), "utf-8"),
    ],
)
def test_configs_as_people_save_them_read_the_same(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("port", "prot"), "line 6: http.prot: there is no such field"),
        (CLEAN.replace("62.5", "fast"), "line 4: sensors.0.rate_hz"),
        (CLEAN.replace("62.5", "1,000"), "line 4: sensors.0.rate_hz"),
        (CLEAN.replace("  port", "\tport"), "line 6: this is not valid YAML"),
        (CLEAN + "HTTP: {}\n", "line 7: http is given twice"),
        (CLEAN + "  host: 0.0.0.0\n", "needs `token`"),
        ("- a list\n", "must hold settings"),
        ("a: " + "[" * 5000, "not valid YAML"),
        (ALIAS_BOMB, "past the limits"),
    ],
    ids=range(9),
)
def test_bad_configs_name_the_line_and_the_field(tmp_path, text, message):
    with pytest.raises(EdgeAdaptError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("wearer", ["010", "007", "1.10", "12:30", "1_000", "17"])
def test_a_pseudonym_that_looks_like_a_number_stays_as_typed(tmp_path, wearer):
    sensor = read(
        tmp_path, f"sensors: [{{name: p, preset: pad, rate_hz: 050, wearer: {wearer} }}]"
    ).sensors[0]
    assert (sensor.wearer, sensor.rate_hz) == (wearer, 50)


def test_paths_are_relative_to_the_config(tmp_path):
    assert read(tmp_path, "state_dir: here\n").state_dir == tmp_path / "here"


def test_a_weak_token_is_refused_without_being_shown(tmp_path):
    with pytest.raises(EdgeAdaptError, match="at least 16") as refusal:
        read(tmp_path, "http: {token: hunter2}\n").http.read_token()
    assert "hunter2" not in str(refusal.value)


def test_a_config_in_another_encoding_names_the_line(tmp_path):
    with pytest.raises(EdgeAdaptError, match="line 7 is not UTF-8"):
        read(tmp_path, CLEAN + "# Ellbogen für zu Hause\n", "cp1252")
