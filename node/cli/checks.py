"""`gumline check`: try what a site file names, without sending any patient's data."""

import os
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel

from dicom_io.errors import InputError
from node.config.profiles import Profile, check_files
from node.config.site_file import (
    Certificate,
    Config,
    Destination,
    DicomDestination,
    FhirDestination,
    PeerTls,
    SecretLocation,
    Source,
)
from node.delivery.dicom import probe
from node.delivery.ehr.auth import credentials
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.delivery.stow import probe_web
from node.network.tls import client_context, listener_context, read_certificates, server_context
from node.receive.commitment import calling_back
from node.store.commitment.archives import archives_of
from node.store.database import FILE_NAME, Database
from pipelines.registry import PIPELINES

T = TypeVar("T")

_EXPIRY_NOTICE = timedelta(days=30)
_SHORTEST_TOKEN = 20


@dataclass(frozen=True)
class Check:
    """Each text says how to mend what it names."""

    subject: str
    problem: str | None
    warning: str | None = None  # the node works all the same


def check_site(config: Config) -> Iterator[Check]:
    yield Check(
        "Sources", None if config.sources else "None is listed: add a [[sources]] entry for each sender."
    )
    yield Check("Data folder", _folder_problem(config.data_dir))
    yield _tried("Database", partial(_database_problem, config), _database_warning(config))
    yield from _listeners(config)
    yield from _secrets(config)
    yield from map(_certificate, _certificate_files(config))
    for profile in config.profiles:
        yield _tried(f"Profile {profile.name}", partial(_profile_problem, profile))
    for source in config.sources:
        if source.port:
            yield Check(f"Source {source.ae_title}", None, _callback_problem(config, source))
    yield from (_destination_check(config, each) for each in config.destinations)
    if config.keep_days is not None and not archives_of(config):
        yield Check("Retention", None, "No destination is an archive, so keep_days deletes nothing.")


def _tried(subject: str, find_problem: Callable[[], str | None], warning: str | None = None) -> Check:
    try:
        return Check(subject, find_problem(), warning)
    except InputError as error:
        return Check(subject, str(error), warning)


def _folder_problem(data_dir: Path) -> str | None:
    folder = next(each for each in (data_dir, *data_dir.parents) if os.path.lexists(each))
    if folder.is_dir() and os.access(folder, os.W_OK | os.X_OK):
        return None
    return f"{folder} is no folder that this user may write: change data_dir."


def _database_problem(config: Config) -> str | None:
    """A node that has not run yet has none, and makes it."""
    if not config.database and not os.path.lexists(config.data_dir / FILE_NAME):
        return None
    database = Database(config)
    try:
        database.has_tables()
    except InputError as error:
        return str(error) if config.database else f"{error} If it is damaged, use `gumline restore`."
    finally:
        database.engine.dispose()
    return None


def _database_warning(config: Config) -> str | None:
    if not config.database:
        return None
    url = urlsplit(config.database.url)
    options = dict(parse_qsl(url.query))
    host = options.get("host", url.hostname)
    is_local = not host or host.startswith("/") or _is_loopback(host)  # the first two are Unix sockets
    if is_local or options.get("sslmode") == "verify-full":
        return None
    return "The records cross the network without verified TLS: add ?sslmode=verify-full to its url."


def _host_problem(table: str, host: str) -> str | None:
    """On a spare port, and without listening: a running node has the real one."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            trial.bind((host, 0))
    except (OSError, TypeError):  # the second is for a name that cannot be encoded
        return f"This machine cannot listen on '{host}': set {table}.host to one of its own addresses."
    return None


def _listeners(config: Config) -> Iterator[Check]:
    def load_dicom() -> None:
        if config.dicom.tls:
            listener_context(config.dicom.tls, _pinned_files(config))

    def load_web() -> None:
        if config.web.tls:
            server_context(config.web.tls)

    for subject, table, listener, load in (
        ("DICOM listener", "dicom", config.dicom, load_dicom),
        ("Web listener", "web", config.web, load_web),
    ):
        if problem := _host_problem(table, listener.host):
            yield Check(subject, problem)
            continue
        is_exposed = not listener.tls and not _is_loopback(listener.host)
        warning = f"It is open to the network without TLS, so its traffic can be read: add [{table}.tls]."
        yield _tried(subject, load, warning if is_exposed else None)


def _secrets(config: Config) -> Iterator[Check]:
    tokens = [source.token for source in config.sources]
    for secret in dict.fromkeys(_all_of(SecretLocation, config)):
        is_shared = False
        with suppress(OSError):
            is_shared = secret.file is not None and bool(secret.file.stat().st_mode & 0o004)
        warning = f"Every user of this machine can read it: run `chmod o-r {secret.file}`."
        problem = partial(_secret_problem, secret, secret in tokens)
        yield _tried(f"Secret {secret.file or secret.env}", problem, warning if is_shared else None)
    with suppress(InputError):  # reported above
        titles = {(source.token.read(), source.ae_title) for source in config.sources if source.token}
        if len(dict(titles)) < len(titles):
            yield Check("Tokens", "Two sources have the same token: give each its own.")


def _secret_problem(secret: SecretLocation, is_a_sources_token: bool) -> str | None:
    if len(secret.read()) < _SHORTEST_TOKEN and is_a_sources_token:
        return "It is short enough to guess: make one with `openssl rand -hex 32`."
    return None


def _pinned_files(config: Config) -> list[Path]:
    return [source.certificate_file for source in config.sources if source.certificate_file]


def _certificate_files(config: Config) -> list[Path]:
    own = [each.certificate_file for each in _all_of(Certificate, config)]
    authorities = [
        each.ca_file for each in (config.dicom.tls, *_all_of(PeerTls, config)) if each and each.ca_file
    ]
    return list(dict.fromkeys((*own, *_pinned_files(config), *authorities)))


def _certificate(path: Path) -> Check:
    """A file's first certificate: a bundle of authorities often holds old ones that nothing uses."""
    subject, now = f"Certificate {path}", datetime.now(UTC)
    try:
        certificate = read_certificates(path)[0]
    except InputError as error:
        return Check(subject, str(error))
    begins, ends = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if ends < now:
        return Check(subject, f"It expired on {ends:%Y-%m-%d}: renew it, and reload the node.")
    if now < begins:
        return Check(subject, f"It is not valid until {begins:%Y-%m-%d}: check this machine's clock.")
    warning = f"It expires on {ends:%Y-%m-%d}: renew it, and reload the node."
    return Check(subject, None, warning if ends - now < _EXPIRY_NOTICE else None)


def _profile_problem(profile: Profile) -> str | None:
    check_files([profile])
    try:
        for pipeline in PIPELINES.values():
            pipeline.check_files(profile.settings_of(pipeline))
    except OSError as error:
        return f"{error.filename} cannot be read ({error.strerror}): let the node's user read it."
    except ValueError as error:
        return str(error)
    return None


def _callback_problem(config: Config, source: Source) -> str | None:
    """Only a warning, since a scanner is often switched off."""
    with calling_back(config, source) as link:
        if link.association.is_established:
            return None if archives_of(config) else "No destination is an archive, so all commitment fails."
        return (
            f"{link.problem() or 'It does not accept Storage Commitment.'} It hears no commitment "
            f"answers until it listens on port {source.port}, and accepts {config.dicom.ae_title}."
        )


def _destination_check(config: Config, destination: Destination) -> Check:
    problem = declined = None
    try:
        client_context(destination.tls)
        if destination.kind == "dicom":
            problem, declined = _pacs_check(config, destination)
        elif destination.kind == "fhir":
            problem = _ehr_problem(destination)
        elif problem := probe_web(destination):
            problem += " Check the token, and the url, which is the part before /studies."
    except InputError as error:
        problem = str(error)
    warning = " ".join(filter(None, (declined, _destination_warning(config, destination))))
    return Check(f"Destination {destination.name}", problem, warning or None)


def _destination_warning(config: Config, destination: Destination) -> str | None:
    if destination.kind == "dicom":
        host, is_plain, remedy = destination.host, not destination.tls, "add tls"
    else:
        url = urlsplit(str(destination.url))
        host, is_plain, remedy = url.hostname or "", url.scheme != "https", "use https"
    warnings = []
    if is_plain and not _is_loopback(host):
        warnings.append(f"What it is sent crosses the network without TLS: {remedy}.")
    titles = [source.ae_title for source in config.sources] + [each.ae_title for each in archives_of(config)]
    for rule in (*destination.only, *destination.never):
        if rule.sender and not any(title and rule.fits_sender(title) for title in titles):
            warnings.append(f"A rule names the sender '{rule.sender}', and no source has that title.")
    return " ".join(warnings) or None


def _pacs_check(config: Config, pacs: DicomDestination) -> tuple[str | None, str | None]:
    if not (failure := probe(config.dicom.ae_title, pacs)):
        return None, None
    if failure.is_declined:
        return (
            None,
            f"{failure.reason} Those are left out for it: enable them in the PACS, or list them in omit.",
        )
    if not failure.passing:
        return f"{failure.reason} Enable that in the PACS.", None
    address, own_title = f"{pacs.host}:{pacs.port}", config.dicom.ae_title
    return f"{failure.reason} Check that {pacs.ae_title} listens on {address}, and accepts {own_title}.", None


def _ehr_problem(ehr: FhirDestination) -> str | None:
    """It makes each search that a delivery makes, for an identifier that nothing has."""
    nobody = {"system": ehr.patient_id_system or next(iter(ehr.issuers.values())), "value": str(uuid.uuid4())}
    with closing(FhirClient(str(ehr.url), credentials(ehr), ehr.tls)) as client:
        # A search for documents needs a real patient.
        for resource_type in ("Patient", *(() if ehr.documents_only else ehr.resource_types)):
            try:
                client.find(resource_type, nobody)
            except DeliveryError as error:
                if resource_type == "Patient":
                    return f"{error} Check the url and the credentials."
                return f"{error} Let the node use {resource_type}, add it to omit, or set documents_only."
    return None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _all_of(kind: type[T], value: object) -> Iterator[T]:
    """Wherever they are in the site file."""
    if isinstance(value, kind):
        yield value
    children = (
        dict(value).values() if isinstance(value, BaseModel) else value if isinstance(value, tuple) else ()
    )
    for child in children:
        yield from _all_of(kind, child)
