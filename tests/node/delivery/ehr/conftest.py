from contextlib import closing

import pytest

from node.delivery.ehr.client import FhirClient
from node.demo.ehr import Ehr
from node.server.http import serving


@pytest.fixture(scope="module")
def _server():
    ehr = Ehr()
    with (
        serving(ehr.app, "127.0.0.1", 0) as port,
        closing(FhirClient(f"http://127.0.0.1:{port}/fhir", None)) as client,
    ):
        yield ehr, client


@pytest.fixture
def ehr(_server):
    _server[0].resources.clear()
    return _server[0]


@pytest.fixture
def client(_server):
    return _server[1]
