import pytest

from tests.pipelines.periodontal.scans import run, small_scan


@pytest.fixture(scope="package")
def scan():
    return small_scan()


@pytest.fixture(scope="package")
def findings(scan):
    return run(scan.volume)
