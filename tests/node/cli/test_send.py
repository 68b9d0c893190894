import pytest
from typer.testing import CliRunner

from node.cli.app import app
from node.store.tables import AuditEvent, Delivery, Input
from tests.support.datasets import not_ours, save
from tests.support.network import lone_clinic, pacs_at
from tests.support.processes import free_port


@pytest.mark.parametrize("binding", [{"address": "192.0.2.10"}, {"token": {"env": "UNSET"}}])
def test_it_sends_as_a_bound_source_and_not_as_an_archive(tmp_path, monkeypatch, binding):
    sources = [{"ae_title": "PACS"}, {"ae_title": "SCANNER", **binding}]
    image, other = save(not_ours(), tmp_path / "a.dcm"), tmp_path / "b.txt"
    other.write_text("No DICOM.")
    with lone_clinic(tmp_path, sources=sources, destinations=[pacs_at(free_port())]) as clinic:
        monkeypatch.setattr("node.config.site_file.load_config", lambda _: clinic.config)
        outcome = CliRunner().invoke(app, ["send", str(image), str(other)], catch_exceptions=False)
        assert (outcome.exit_code, "Sent 1 of 2." in outcome.output) == (1, True)
        clinic.admit()
        (received,) = clinic.rows(Input)
        assert (received.sender, len(clinic.rows(Delivery))) == ("SCANNER", 1)
        assert (clinic.config.data_dir / received.path).read_bytes() == image.read_bytes()
        assert clinic.rows(AuditEvent)[0].action == "handed in"
