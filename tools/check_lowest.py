"""Run the tests of what a Pi runs, with each dependency at the lowest version that is declared.

python -m tools.check_lowest /tmp/edgeadapt-lowest [PYTEST ARGUMENTS]

It makes an environment in that folder, without torch, so the tests of training are left out.
"""

import subprocess
import sys
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = Path(__file__).resolve().parents[1]
TEST_TOOLS = ["httpx", "hypothesis", "pytest"]
TESTS = [
    *("tests/end_to_end/test_main_job.py", "tests/api/test_streams.py", "tests/mqtt"),
    *("tests/cli/test_predict.py", "tests/formats", "tests/host", "tests/sensors"),
]


def lowest_versions() -> list[str]:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    declared = map(Requirement, project["dependencies"] + project["optional-dependencies"]["mqtt"])
    return [
        f"{each.name}=={bound.version}"
        for each in declared
        for bound in each.specifier
        if bound.operator == ">="
    ]


def main(folder: str, *pytest_arguments: str) -> int:
    venv.create(folder, with_pip=True)
    python = str(Path(folder, "bin", "python").absolute())
    install = [python, "-m", "pip", "install", "--quiet", "--editable", ".[mqtt]"]
    subprocess.run([*install, *lowest_versions(), *TEST_TOOLS], cwd=PROJECT, check=True)
    return subprocess.call([python, "-m", "pytest", *(pytest_arguments or TESTS)], cwd=PROJECT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
