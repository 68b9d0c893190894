"""What can be checked of deploy/ without a container engine."""

import re
import urllib.request
from pathlib import Path

import pytest
import yaml

from node.config.site_file import load_config

DEPLOY = Path(__file__).parents[1] / "deploy"


@pytest.mark.parametrize("folder", ["orthanc", "postgresql", "systemd"])
def test_each_site_file_loads_and_keeps_its_data_where_it_may_write(folder):
    config = load_config(DEPLOY / folder / "gumline.toml")
    assert (config.data_dir, config.dicom.port, config.web.port) == (Path("/var/lib/gumline"), 11112, 8080)
    assert config.sources
    hosts = [each.host for each in config.destinations]
    hosts += re.findall(r"@(\w+)/", config.database.url) if config.database else []
    for host in hosts:
        assert host in yaml.safe_load((DEPLOY / folder / "compose.yaml").read_text())["services"]


@pytest.mark.parametrize("name", ["services.yaml", "orthanc/compose.yaml", "postgresql/compose.yaml"])
def test_ports_are_on_loopback_and_no_password_has_a_default(name):
    for service in yaml.safe_load((DEPLOY / name).read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for key, value in service.get("environment", {}).items():
            assert not key.endswith(("PASSWORD", "USERS")) or re.search(r"\$\{\w+_PASSWORD:\?", value)


def test_the_image_has_every_package_and_does_not_run_as_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    copied = {name for line in re.findall(r"^COPY (\w.*) \S+$", dockerfile, re.M) for name in line.split()}
    assert copied == set(re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M))
    assert copied >= {path.parent.name for path in DEPLOY.parent.glob("*/__init__.py")}
    assert all((DEPLOY.parent / name).exists() for name in copied)
    assert re.findall(r"^USER (.+)", dockerfile, re.M) == ["10001:10001"]


@pytest.mark.parametrize(
    ("site_file", "start"),
    [("", "http://127.0.0.1:8080"), ("[web]\nport = 1\n[web.tls]", "https://127.0.0.1:1")],
)
def test_the_health_check_follows_the_site_file(tmp_path, monkeypatch, site_file, start):
    (tmp_path / "gumline.toml").write_text(site_file)
    monkeypatch.chdir(tmp_path)
    urls = []
    monkeypatch.setattr(urllib.request, "urlopen", lambda url, **_: urls.append(url))
    listener = yaml.safe_load((DEPLOY / "services.yaml").read_text())["services"]["listener"]
    exec(listener["healthcheck"]["test"][-1], {})
    assert urls == [f"{start}/healthz"]


def test_only_orthanc_may_use_its_title_and_backups_have_a_place():
    services = yaml.safe_load((DEPLOY / "orthanc/compose.yaml").read_text())["services"]
    (source,) = (each for each in load_config(DEPLOY / "orthanc/gumline.toml").sources if each.address)
    address = services["orthanc"]["networks"]["default"]["ipv4_address"]
    assert (source.ae_title, str(source.address)) == ("PACS", address)
    for name in ("Dockerfile", "orthanc/compose.yaml", "postgresql/compose.yaml"):
        assert "/var/backups/gumline" in (DEPLOY / name).read_text()
