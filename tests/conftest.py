import os
from pathlib import Path

import pytest

# Test workers run side by side; threads inside each would only fight over the cores.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def recordings():
    """The folder of public recordings, which the project does not carry."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("EDGEADAPT_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no recordings in {folder}: set EDGEADAPT_DATA")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("EDGEADAPT_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails CI: {report.longrepr}"
    return report
