import importlib
from pathlib import Path

import pytest


@pytest.fixture
def tool(monkeypatch):
    """Imports a script from tools/."""
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "tools")
    return importlib.import_module
