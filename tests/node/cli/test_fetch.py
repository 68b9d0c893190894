from datetime import date

import pytest
from pydicom import uid
from pynetdicom import AE, build_context, evt, sop_class
from typer.testing import CliRunner

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.messages.query import Query
from node.cli.app import app
from node.store.tables import AuditEvent, Delivery, Input
from tests.support import network
from tests.support.datasets import item, not_ours
from tests.support.processes import free_port

FIND = sop_class.StudyRootQueryRetrieveInformationModelFind
GET = sop_class.StudyRootQueryRetrieveInformationModelGet
MOVE = sop_class.StudyRootQueryRetrieveInformationModelMove


class CarelessPacs:
    """Whatever it is asked, it finds every study."""

    def __init__(self):
        self.images = [
            assign(
                not_ours(id=patient),
                StudyInstanceUID=f"1.{number}",
                StudyDate=day,
                AccessionNumber=f"N{number}",
            )
            for number, (patient, day) in enumerate([("A*", "20200101"), ("AB", "20210101"), ("a*", "")], 1)
        ]
        self.entity, self.node_port = AE("PACS"), free_port()
        for each in (FIND, GET, MOVE):
            self.entity.add_supported_context(each)
        self.entity.add_supported_context(uid.CTImageStorage, scu_role=True, scp_role=True)
        self.handlers = {evt.EVT_C_FIND: self._find, evt.EVT_C_GET: self._get, evt.EVT_C_MOVE: self._move}

    def _find(self, _event):
        keywords = ("PatientID", "StudyInstanceUID", "StudyDate", "AccessionNumber")
        yield 0xFF00, item(PatientID="A*", StudyInstanceUID="")
        for image in self.images:
            yield 0xFF00, item(**{keyword: image.get(keyword) for keyword in keywords})

    def _get(self, event):
        yield 1
        yield (
            0xFF00,
            next(each for each in self.images if each.StudyInstanceUID == event.identifier.StudyInstanceUID),
        )

    def _move(self, event):
        yield network.LOOPBACK, self.node_port, {"contexts": [build_context(uid.CTImageStorage)]}
        yield from self._get(event)


@pytest.fixture(scope="module")
def pacs():
    peer = CarelessPacs()
    with network.running(peer.entity, peer.handlers) as peer.port:
        yield peer


@pytest.fixture
def node(tmp_path, pacs, monkeypatch):
    keys = {"sources": [{"ae_title": "PACS"}], "destinations": [network.pacs_at(pacs.port)]}
    with network.lone_clinic(tmp_path, dicom={"port": pacs.node_port}, **keys) as clinic:
        monkeypatch.setattr("node.config.site_file.load_config", lambda _: clinic.config)
        yield clinic


def fetch(*arguments, exit_code=0):
    result = CliRunner().invoke(app, ["fetch", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code
    return result.output


def test_a_list_shows_only_what_matches_exactly_and_fetches_nothing(node):
    def listed(*arguments):
        return [line.rpartition(" ")[2] for line in fetch("--list", *arguments).splitlines()[1:]]

    assert listed("--patient", "A*") == ["1.1"]
    assert listed("--patient", "*") == []
    assert listed("--since", "2020-06-01") == listed("--accession", "N2") == ["1.2"]
    assert listed("--until", "2021-01-01") == ["1.1", "1.2"]
    assert listed("--study", "1.3") == ["1.3"]
    assert node.rows(Input) == []


def test_the_query_is_as_narrow_as_dicom_allows():
    identifier = Query("Ü*\\1", since=date(2020, 1, 2)).identifier()
    assert (identifier.PatientID, identifier.StudyDate) == ("Ü??1", "20200102-")
    assert identifier.SpecificCharacterSet == "ISO_IR 192"


@pytest.mark.parametrize("way", ["--get", "--move"])
def test_what_was_fetched_is_not_sent_back(node, pacs, way):
    with network.receiving(node):
        assert "fetched: 1" in fetch("--patient", "AB", way)
    node.admit()
    (received,) = node.rows(Input)
    assert (received.sop_uid, received.sender, received.state) == (
        pacs.images[1].SOPInstanceUID,
        "PACS",
        "accepted",
    )
    assert node.rows(Delivery) == []
    assert node.rows(AuditEvent)[0].action == "fetched"
    assert not list(node.config.data_dir.glob("staging-*"))


def test_a_failure_says_what_to_do(node):
    assert "Check that the node is running" in fetch("--patient", "AB", "--move", exit_code=1)
    for arguments, words in [
        ((), "Say which studies"),
        (("--patient", " ", "--since", "2020-01-01"), "blank"),
        (("--study", "1.2\\1.3"), "digits and dots"),
        (("--patient", "A", "--from", "other"), "one of: pacs"),
    ]:
        with pytest.raises(InputError, match=words):
            fetch(*arguments)
    node.change_destination("pacs", port=free_port())
    with pytest.raises(InputError, match="cannot be reached"):
        fetch("--patient", "A")


def test_a_study_is_recorded_only_once_it_has_all_come(node):
    peer, seen = CarelessPacs(), []

    def get(_event):
        yield 2
        for image in peer.images[:2]:
            yield 0xFF00, image
            seen.append(len(node.rows(Input)))

    with network.running(peer.entity, peer.handlers | {evt.EVT_C_GET: get}) as port:
        node.change_destination("pacs", port=port)
        assert "fetched: 2" in fetch("--patient", "AB", "--get")
    assert (set(seen), len(node.rows(Input))) == ({0}, 2)


@pytest.mark.parametrize(
    ("status", "warnings", "is_whole"),
    [(0xA702, 1, False), (0xFE00, 1, False), (0, 0, False), (0xB000, 1, True)],
)
@pytest.mark.parametrize("way", ["get", "move"])
def test_only_success_or_its_one_warning_with_an_instance_is_a_whole_study(
    node, monkeypatch, way, status, warnings, is_whole
):
    """pynetdicom's own server would put these answers right."""
    answer = item(Status=status, NumberOfCompletedSuboperations=0, NumberOfWarningSuboperations=warnings)
    monkeypatch.setattr(f"pynetdicom.Association.send_c_{way}", lambda *_: [(answer, None)])
    fetch("--patient", "AB", f"--{way}", exit_code=int(not is_whole))
