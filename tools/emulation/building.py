"""What both emulated runs are built from: a Debian root, and this checkout as a wheel."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SUITE = "bookworm"  # What Raspberry Pi OS is made from, with Python 3.11.


def run(*command: object, timeout_s: float = 1800) -> None:
    subprocess.run([str(word) for word in command], check=True, timeout=timeout_s)


def pip(verb: str, *arguments: object) -> None:
    run(sys.executable, "-m", "pip", verb, "--quiet", *arguments)


def debian_root(root: Path, *options: str) -> Path:
    """Built once, and kept for later runs."""
    if not root.exists():
        root.parent.mkdir(parents=True, exist_ok=True)
        draft = emptied(root.with_suffix(".draft"))
        run("mmdebstrap", "--quiet", *options, SUITE, draft)
        draft.rename(root)
    return root


def build_wheel(folder: Path) -> Path:
    pip("wheel", "--no-deps", "--wheel-dir", emptied(folder), CHECKOUT)
    (wheel,) = folder.glob("edgeadapt-*.whl")
    return wheel


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
