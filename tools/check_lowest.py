"""Run the tests of what a Pi runs, with each dependency at the lowest version that is declared.

python -m tools.check_lowest /tmp/edgeadapt-lowest [PYTEST ARGUMENTS]

It makes an environment in that folder, without torch, so the tests of training are left out.
"""

import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
TEST_TOOLS = ["httpx", "hypothesis", "pytest"]
TESTS = [
    *("tests/end_to_end/test_wearings.py", "tests/api/test_streams.py", "tests/mqtt"),
    *("tests/cli/test_predict.py", "tests/formats", "tests/host", "tests/sensors"),
]


def main(folder: str, *pytest_arguments: str) -> int:
    venv.create(folder, with_pip=True)
    python = str(Path(folder, "bin", "python").absolute())
    subprocess.run([python, "-m", "pip", "install", "--quiet", "uv", *TEST_TOOLS], check=True)
    lowest = ["--resolution", "lowest-direct", "--upgrade", "--editable", ".[mqtt]"]
    subprocess.run([python, "-m", "uv", "pip", "install", *lowest], cwd=PROJECT, check=True)
    # An old library warns of what it uses in a new one, and pytest's plugins do the same.
    options = ["-W", "ignore::DeprecationWarning", "-p", "no:anyio"]
    return subprocess.call(
        [python, "-m", "pytest", *options, *(pytest_arguments or TESTS)], cwd=PROJECT
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
