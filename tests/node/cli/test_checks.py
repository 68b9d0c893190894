from datetime import UTC, datetime, timedelta

import pytest

from node.cli.checks import _database_warning, check_site
from tests.support.network import Authority, pacs_at, secret, site_in
from tests.support.processes import free_port


def problems(clinic):
    return {each.subject: each.problem for each in check_site(clinic.config) if each.problem}


def test_a_sound_site_passes_and_is_sent_nothing(clinic):
    assert problems(clinic) == {}
    assert (clinic.in_pacs(), len(clinic.ehr.resources)) == ([], 1)


def test_each_failure_says_what_to_mend(clinic):
    clinic.change_destination("pacs", port=(port := free_port()))
    clinic.change_destination("ehr", url=f"{clinic.config.destinations[1].url}/wrong")
    clinic.config = clinic.config.model_copy(
        update={"sources": (), "data_dir": clinic.folder / "gumline.toml" / "data"}
    )
    found = problems(clinic)
    assert f"listens on 127.0.0.1:{port}" in found["Destination pacs"]
    assert "Check the url" in found["Destination ehr"]
    assert "[[sources]]" in found["Sources"]
    assert "data_dir" in found["Data folder"]


def checks_of(folder, **keys):
    return {each.subject: each for each in check_site(site_in(folder, **keys))}


def test_a_listener_that_is_open_without_tls_is_a_warning(tmp_path):
    """`check` never listens."""
    own = Authority(tmp_path).issue("node")
    checks = checks_of(tmp_path, dicom={"host": "0.0.0.0"}, web={"host": "0.0.0.0", "tls": own})
    assert {name for name, each in checks.items() if each.problem or each.warning} == {"DICOM listener"}
    assert (checks["DICOM listener"].problem, "[dicom.tls]" in checks["DICOM listener"].warning) == (
        None,
        True,
    )


def test_certificates_and_keys(tmp_path):
    authority, now = Authority(tmp_path), datetime.now(UTC)
    old = authority.issue("old", not_after=datetime(2020, 1, 2, tzinfo=UTC))
    ageing = authority.issue("ageing", not_after=now + timedelta(days=9))
    checks = checks_of(tmp_path, dicom={"tls": old}, web={"tls": ageing | {"key_file": old["key_file"]}})
    assert "expired on 2020-01-02: renew it" in checks[f"Certificate {tmp_path}/old.pem"].problem
    soon = checks[f"Certificate {tmp_path}/ageing.pem"]
    assert (soon.problem, soon.warning.split(":")[0]) == (
        None,
        f"It expires on {now + timedelta(days=9):%Y-%m-%d}",
    )
    assert "is not the PEM key" in checks["Web listener"].problem


def test_secrets(tmp_path):
    short, shared = secret(tmp_path, "short", "1234"), secret(tmp_path, "shared", "x" * 32)
    shared["file"].chmod(0o644)
    sources = [
        {"ae_title": title, "token": token} for title, token in (("A", short), ("B", shared), ("C", shared))
    ]
    checks = checks_of(tmp_path, sources=sources, web={"metrics_token": {"env": "GUMLINE_UNSET"}})
    assert "not set" in checks["Secret GUMLINE_UNSET"].problem
    assert "openssl rand" in checks[f"Secret {tmp_path}/short"].problem
    assert "chmod o-r" in checks[f"Secret {tmp_path}/shared"].warning
    assert "same token" in checks["Tokens"].problem


def test_a_damaged_or_unreachable_database(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "gumline.sqlite").write_text("This is no database. " * 50)
    assert "gumline restore" in checks_of(tmp_path)["Database"].problem
    server = {"url": f"postgresql://node@127.0.0.1:{free_port()}/gumline"}
    assert "cannot be opened" in checks_of(tmp_path, database=server)["Database"].problem


@pytest.mark.parametrize(
    ("key", "content", "words"),
    [
        ("weights", "damaged", "gumline train"),
        ("calibration", "{", "gumline calibrate"),
        ("calibration", '{"grid": [[0, 0, 0, 0]]}', "at least 12 different points"),
    ],
)
def test_a_profiles_damaged_file(tmp_path, key, content, words):
    (tmp_path / "file").write_text(content)
    checks = checks_of(tmp_path, profiles=[{"name": "oct", "periodontal": {key: tmp_path / "file"}}])
    assert words in checks["Profile oct"].problem


def test_commitment_dicomweb_and_rules(clinic):
    pacs, ehr = clinic.config.destinations
    destinations = [
        pacs_at(pacs.port, commitment=True, only=[{"sender": "SCANER"}]),
        {"name": "web", "kind": "dicomweb", "url": f"{ehr.url}/no/such/place"},
    ]
    sources = [{"ae_title": "SCANNER", "host": "127.0.0.1", "port": (port := free_port())}]
    checks = checks_of(clinic.folder, sources=sources, destinations=destinations)
    assert "does not accept Storage Commitment" in checks["Destination pacs"].problem
    assert "'SCANER'" in checks["Destination pacs"].warning
    assert "404. Check the token, and the url" in checks["Destination web"].problem
    assert f"listens on port {port}" in checks["Source SCANNER"].warning


def test_a_host_that_is_not_this_machines(tmp_path):
    assert "set web.host" in checks_of(tmp_path, web={"host": "192.0.2.1"})["Web listener"].problem


@pytest.mark.parametrize(
    ("address", "warns"),
    [
        ("db.example/gumline", True),
        ("db.example/gumline?sslmode=require", True),
        ("/gumline?host=db.example", True),
        ("db.example/gumline?sslmode=verify-full", False),
        ("127.0.0.1/gumline", False),
        ("/gumline?host=/run/postgresql", False),
    ],
)
def test_a_database_on_the_network_needs_verified_tls(tmp_path, address, warns):
    """Not through `check_site`, which would call that host."""
    assert bool(_database_warning(site_in(tmp_path, database={"url": f"postgresql://{address}"}))) is warns
