from pathlib import Path

import pytest

from dicom_io.errors import InputError
from node.config.profiles import Profile, check_files, choose_profile
from node.config.site_file import load_config

ROOT = Path(__file__).parents[3]
EHR = """[[destinations]]
name = "ehr"
kind = "fhir"
url = "http://127.0.0.1/fhir"
patient_id_system = "urn:mrn"
"""


def load(tmp_path, content):
    (tmp_path / "site.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(tmp_path / "site.toml")


@pytest.mark.parametrize(
    "path",
    [ROOT / "node/config/gumline.toml", *sorted(ROOT.glob("config/*.toml"))],
    ids=lambda each: each.name,
)
def test_each_example_loads(path):
    config = load_config(path)
    assert config.destinations or config.profiles


def test_defaults_are_safe(tmp_path):
    config = load(tmp_path, "\ufeff" + EHR.replace("\n", "\r\n"))
    assert (config.dicom.host, config.web.host, config.sources) == ("127.0.0.1", "127.0.0.1", ())
    assert (config.destinations[0].release, config.data_dir) == ("reviewed", tmp_path / "data")


def test_a_profiles_paths_start_at_the_file(tmp_path):
    config = load(tmp_path, '[[profiles]]\nname = "a"\nperiodontal.weights = "own.safetensors"')
    assert config.profiles[0].periodontal.weights == tmp_path / "own.safetensors"
    with pytest.raises(InputError, match="no such file"):
        check_files(config.profiles)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (EHR + "relase = 'preliminary'", r"unknown key 'destinations\[1\].relase'"),
        (EHR + EHR, "two destinations are named 'ehr'"),
        (EHR.replace('url = "http://127.0.0.1/fhir"', ""), r"'destinations\[1\].url' is missing"),
        ('[[sources]]\nae_title = "SEVENTEEN_LETTERS"', "ae_title.*16"),
        ('[mouth]\nnumbering = "FDI"\nteeth = [104]', "not a tooth"),
        (EHR + "only = [{ tags = { Modalty = 'XC' } }]", "'Modalty' is not the keyword"),
        (EHR + "never = [{}]", "give sender or tags"),
        (EHR + "tls = {}", "starts with https"),
        (EHR + "token = 'the token itself'", r"destinations\[1\].token"),
        ('[[destinations]]\nname = "a"\nkind = "dicomweb"', r"'destinations\[1\].url' is missing"),
        ('[[sources]]\nae_title = "A"\ncertificate_file = "a.pem"', r"needs \[dicom.tls\]"),
        ('[[sources]]\nae_title = "A"\nport = 104', "give the host"),
        (
            '[[sources]]\nae_title = "A"\n[[sources]]\nae_title = "A"\nhost = "a"\nport = 104',
            "give each its own title",
        ),
        *((f"keep_days = {days}", "leave it out to keep everything") for days in ("false", "true", 0)),
        ("quiet_seconds = false", "'quiet_seconds' must be a number"),
        ("dicom.port = true", "'dicom.port' must be a number"),
        (
            '[[profiles]]\nname = "a"\nspacing_mm = { depth = true, a_line = 1 }',
            r"'profiles\[1\].spacing_mm.depth' must be a number",
        ),
        ("data_dir = “data”", "straight quotes"),
        ('data_dir = "C:\\gumline"', "Windows path"),
        ("quiet_seconds = 3".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, content)


def test_the_first_profile_that_matches_in_full_applies():
    profiles = [Profile(name="both", sender="OCT", model="X1"), Profile(name="maker", manufacturer="maker")]
    assert choose_profile(profiles, sender="OCT", manufacturer="Maker", model="x1").name == "both"
    assert choose_profile(profiles, sender="OCT", manufacturer="Maker", model="X2").name == "maker"
    assert choose_profile(profiles, sender="OCT", manufacturer="", model="").name == "default"


@pytest.mark.parametrize("name", ["Europe/Berlim", "CEST", "", "../../etc/passwd", "Europe"])
def test_a_time_zone_that_the_machine_does_not_know_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"'time_zone'.*IANA"):
        load(tmp_path, f'time_zone = "{name}"')
