"""A pipeline that is only added to the list reaches every output."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines.interface import NO_EDITOR


def run_toy_clinic(folder, *options):
    call = [sys.executable, "-m", "tests.support.toy_clinic", folder, *options]
    done = subprocess.run(call, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return run_toy_clinic(tmp_path_factory.mktemp("toy"))


def test_it_is_chosen_beside_plaque_by_its_own_test_and_by_a_profile(seen):
    assert seen["titles"] == ["Plaque photo", "Shade card · FDI 11", "Shade card"]
    assert seen["filtered"] == [2, 3]


@pytest.mark.parametrize("output", ["sr", "fhir"])
def test_its_values_reach_the_pacs_and_the_ehr_beside_plaques(seen, output):
    assert sorted(each[2] for each in seen[output] if each[0] == "blue") == [25, 100]
    assert "bqi" in {each[0] for each in seen[output]}


def test_its_results_are_on_the_pages_and_in_the_export(seen):
    assert '<option value="shade" >Shade card</option>' in seen["/"]
    assert all("25.0 %" in seen[page] for page in ("/", "/results/2", "/visits/1", "/visits/1/history"))
    assert "cards 2" in seen["/visits/1"]
    assert [each["quantity"] for site in seen["history"]["sites"] for each in site["series"]] == [
        "blue_points"
    ]
    rows = csv.DictReader(seen["/api/export/values.csv"].splitlines())
    assert [(each["tooth"], each["value"]) for each in rows if each["pipeline"] == "shade"] == [
        ("FDI 11", "25.0"),
        ("", "100.0"),
    ]


def test_without_an_editor_it_is_signed_or_rejected_but_not_corrected(seen):
    assert ("preview.jpg" in seen["/results/2"], "editor" in seen["/results/2"]) == (True, False)
    assert (seen["correction"], seen["statuses"]) == ({"detail": NO_EDITOR}, ["entered-in-error", "final"])
