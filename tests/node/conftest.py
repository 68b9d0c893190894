import json

import pytest
from typer.testing import CliRunner

from node.cli.app import app
from tests.support.clinic import InlineProcess, open_clinic
from tests.support.review import open_web


@pytest.fixture
def clinic(tmp_path):
    with open_clinic(tmp_path) as opened:
        yield opened


@pytest.fixture
def web(clinic):
    with open_web(clinic) as opened:
        yield opened


@pytest.fixture
def analyze(tmp_path, monkeypatch):
    """`gumline analyze` without the seconds that a worker takes to start. Gives results.json."""
    monkeypatch.setattr("node.cli.analyze.ChildProcess", lambda _warm_up: InlineProcess())

    def run(*arguments, exit_code=0):
        call = ["analyze", *map(str, arguments), "--out", str(tmp_path / "out")]
        assert CliRunner().invoke(app, call, catch_exceptions=False).exit_code == exit_code
        return json.loads((tmp_path / "out" / "results.json").read_text())

    return run
