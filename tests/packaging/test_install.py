"""Installed outside the checkout, the demo runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One new environment for both tests, since the dependencies are large."""
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    yield folder / "bin"
    shutil.rmtree(folder)


def built_wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [built_wheel, git_url])
def test_the_demo_runs(programs, tmp_path, package):
    subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "gumline"], check=True)
    install = ["install", "--quiet", "--constraint", ROOT / "constraints.txt", package(tmp_path)]
    subprocess.run([programs / "pip", *install], check=True)

    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    printed = subprocess.check_output([programs / "gumline", "demo"], **options)
    assert "The EHR holds" in printed
    pictures = [Path(line.strip()) for line in printed.partition("Pictures:\n")[2].splitlines()]
    assert [path.suffix for path in pictures if path.stat().st_size] == [".png"] * 4 + [".pdf"]
    subprocess.run([programs / "gumline", "init"], check=True, **options)
