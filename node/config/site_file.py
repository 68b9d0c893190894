"""The site file."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyAddress,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from dicom_io.errors import InputError
from node.config.profiles import Profile
from node.config.rules import Rule
from node.config.time_zone import zone_file
from pipelines.paths import SitePath
from pipelines.teeth import Numbering, parse_tooth

# PS3.5 table 6.2-1: up to 16 ASCII characters, without a backslash or control characters.
AeTitle = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^[ -\[\]-~]+$")
]
Port = Annotated[int, Field(ge=1, le=65535)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]
Release = Literal["preliminary", "reviewed"]
OptionalResource = Literal["Device", "DiagnosticReport", "ImagingStudy", "Observation"]
ObjectKind = Annotated[
    Literal["SEG", "SR", "SC", "PDF", "KOS"], BeforeValidator(lambda kind: str(kind).upper())
]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


class SecretLocation(Table):
    """Where a password or a token is kept, which is never the site file."""

    file: SitePath | None = None
    env: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.env is None):
            raise ValueError("give either file or env")
        return self

    def read(self) -> str:
        try:
            secret = (self.file.read_text("utf-8-sig") if self.file else os.environ[str(self.env)]).strip()
        except KeyError as error:
            raise InputError(f"The environment variable {self.env} is not set.") from error
        except (OSError, ValueError) as error:
            raise InputError(f"The secret in {self.file} cannot be read as UTF-8 text.") from error
        if not secret:
            raise InputError(f"The secret in {self.file or self.env} is empty.")
        return secret


class DatabaseServer(Table):
    """PostgreSQL, for a node of several machines."""

    url: str
    password: SecretLocation | None = None
    takeover_seconds: float = Field(default=30, ge=3)

    @field_validator("url")
    @classmethod
    def _check(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme != "postgresql" or parts.port == 0:
            raise ValueError("write it as postgresql://user@host/database")
        if parts.password or "password=" in parts.query:
            raise ValueError("keep the password in a file or the environment, and name that in password")
        return url


class Certificate(Table):
    """The node's own, in PEM files."""

    certificate_file: SitePath
    key_file: SitePath
    key_password: SecretLocation | None = None


class ListenerTls(Certificate):
    ca_file: SitePath | None = None  # with one, every caller needs a certificate


class PeerTls(Table):
    """For calling a peer, whose certificate and host name are always verified."""

    ca_file: SitePath | None = None  # in place of the system's authorities
    client: Certificate | None = None


class DicomListener(Table):
    host: str = "127.0.0.1"
    port: Port = 11112
    ae_title: AeTitle = "GUMLINE"
    tls: ListenerTls | None = None


class WebListener(Table):
    host: str = "127.0.0.1"
    port: Port = 8080
    tls: Certificate | None = None
    metrics_token: SecretLocation | None = None  # without one, /metrics is off
    idle_minutes: float = Field(default=30, gt=0, le=720)  # a login ends after this long without use


class Source(Table):
    ae_title: AeTitle
    address: IPvAnyAddress | None = None
    certificate_file: SitePath | None = None  # the only certificate that may use this title
    token: SecretLocation | None = None  # with one, it sends by DICOMweb and in no other way
    # Where it hears the answer to a Storage Commitment request.
    host: str | None = None
    port: Port | None = None
    tls: PeerTls | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.token and (self.certificate_file or self.port):
            raise ValueError("a source with a token uses DICOMweb: list it again, without one, for DICOM")
        if (self.host or self.tls) and not self.port:
            raise ValueError("give the port at which it hears Storage Commitment answers")
        if self.port and not (self.host or self.address):
            raise ValueError("give the host at which it hears Storage Commitment answers")
        return self

    @property
    def callback(self) -> tuple[str, int] | None:
        return (self.host or str(self.address), self.port) if self.port else None

    @property
    def is_bound(self) -> bool:
        """Whether it takes more than its title to send as this source."""
        return bool(self.address or self.certificate_file or self.token)

    def may_call_from(self, address: str) -> bool:
        if self.address is None:
            return True
        with suppress(ValueError):
            caller = ip_address(address)
            return self.address in (caller, getattr(caller, "ipv4_mapped", None))
        return False


class _Destination(Table):
    name: Name
    only: tuple[Rule, ...] = ()  # if there are any, an image must match one
    never: tuple[Rule, ...] = ()
    tls: PeerTls | None = None


class _WebDestination(_Destination):
    url: HttpUrl
    token: SecretLocation | None = None

    @model_validator(mode="after")
    def _check_url(self) -> Self:
        if self.tls and self.url.scheme != "https":
            raise ValueError("tls needs a url that starts with https")
        if self.url.password:
            raise ValueError("keep the password out of the url: name a secret in token")
        return self


class DicomDestination(_Destination):
    kind: Literal["dicom"]
    ae_title: AeTitle
    host: str
    port: Port
    release: Release = "preliminary"
    archive: bool = True  # it keeps what it is sent, so the node need not
    commitment: bool = False  # it counts as keeping an original only once it has said so
    omit: frozenset[ObjectKind] = frozenset()  # of the node's own objects


class DicomWebDestination(_WebDestination):
    kind: Literal["dicomweb"]
    ae_title: AeTitle | None = None  # the source that is this same PACS
    release: Release = "preliminary"
    archive: bool = True
    omit: frozenset[ObjectKind] = frozenset()


class SmartClient(Table):
    """SMART Backend Services."""

    client_id: str
    private_key_file: SitePath
    key_id: str
    scope: str | None = None  # by default, just what the node uses


class FhirDestination(_WebDestination):
    kind: Literal["fhir"]
    patient_id_system: str | None = None  # for ids that name no issuer
    issuers: dict[str, str] = Field(default_factory=dict)  # DICOM issuer to FHIR identifier system
    release: Release = "reviewed"
    transactions: bool = False
    omit: frozenset[OptionalResource] = frozenset()  # resource types that the server cannot store
    documents_only: bool = False  # a DocumentReference with the PDF, in place of all else
    smart: SmartClient | None = None

    @property
    def resource_types(self) -> list[str]:
        """Those that the node writes there."""
        return (
            ["DocumentReference"]
            if self.documents_only
            else sorted({*get_args(OptionalResource)} - self.omit)
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.patient_id_system and not self.issuers:
            raise ValueError("give patient_id_system or issuers, or no patient can be found")
        if self.token and self.smart:
            raise ValueError("give token or smart, not both")
        return self


Pacs = DicomDestination | DicomWebDestination
Destination = Annotated[Pacs | FhirDestination, Field(discriminator="kind")]


class Mouth(Table):
    """The teeth over which a visit's mean BQI is taken."""

    numbering: Numbering
    teeth: tuple[int | str, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.named_teeth()
        return self

    def named_teeth(self) -> tuple[str, ...]:
        return tuple(str(parse_tooth(str(tooth), self.numbering)) for tooth in self.teeth)


class Config(Table):
    data_dir: SitePath = Path("data")
    quiet_seconds: float = Field(default=30, ge=0)
    organization: Name | None = None  # that signed reports name; by default the node's AE title
    keep_days: float | None = None  # None: images are never deleted
    time_zone: str | None = None  # of images that state no offset; by default the machine's
    log_format: Literal["text", "json"] = "text"
    database: DatabaseServer | None = None
    dicom: DicomListener = DicomListener()
    web: WebListener = WebListener()
    sources: tuple[Source, ...] = ()
    destinations: tuple[Destination, ...] = ()
    profiles: tuple[Profile, ...] = ()
    mouth: Mouth = Mouth(numbering="FDI", teeth=())  # none chosen: all that were photographed

    @field_validator("time_zone")
    @classmethod
    def _check_zone(cls, name: str | None) -> str | None:
        if name is not None:
            zone_file(name)
        return name

    @field_validator("keep_days", mode="wrap")
    @classmethod
    def _check_days(cls, written: object, convert: ValidatorFunctionWrapHandler) -> float | None:
        days: float | None = convert(written)
        if isinstance(written, bool) or (days is not None and days <= 0):
            raise ValueError("give a number of days above 0, or leave it out to keep everything")
        return days

    @model_validator(mode="after")
    def _check(self) -> Self:
        for table, entries in (("destinations", self.destinations), ("profiles", self.profiles)):
            names = [entry.name for entry in entries]
            if repeated := next((name for name in names if names.count(name) > 1), None):
                raise ValueError(f"two {table} are named '{repeated}'")
        if not self.dicom.tls and any(source.certificate_file for source in self.sources):
            raise ValueError("a source's certificate_file needs [dicom.tls]")
        callbacks: dict[str, tuple[str, int] | None] = {}
        for source in self.sources:
            if not source.token and callbacks.setdefault(source.ae_title, source.callback) != source.callback:
                raise ValueError(
                    f"the sources titled '{source.ae_title}' differ in where they hear Storage Commitment "
                    "answers: give each its own title, or all the same host and port"
                )
        return self


def load_config(path: Path) -> Config:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        config = Config.model_validate(values, context={"site_folder": path.absolute().parent})
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. `gumline init` writes a site file."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Use straight quotes, and single ones around a Windows path."
        ) from error
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_explain, error.errors()))}.") from error
    except (ValueError, RuntimeError) as error:  # endless nesting or digits, or a path under an unknown ~user
        raise InputError(f"{path} cannot be used: {str(error).rstrip('.')}.") from error
    if key := next(_booleans_for_numbers(values, config), None):
        raise InputError(f"{path}: '{key}' must be a number, and not true or false.")
    return config


def _booleans_for_numbers(written: object, read: Any, key: str = "") -> Iterator[str]:
    """pydantic reads true as 1 and false as 0, in a profile's tables too."""
    if isinstance(written, bool) and not isinstance(read, bool):
        yield key.lstrip(".")
    elif isinstance(written, dict) and isinstance(read, BaseModel):
        for name, each in written.items():
            yield from _booleans_for_numbers(each, getattr(read, name), f"{key}.{name}")
    elif isinstance(written, list) and isinstance(read, tuple | list):
        for number, (each, value) in enumerate(zip(written, read, strict=False), 1):
            yield from _booleans_for_numbers(each, value, f"{key}[{number}]")


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(
        "."
    )
    key = re.sub(r"]\.(dicom|dicomweb|fhir)\b", "]", key)  # pydantic names the kind, which is no key
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    if error["type"] == "missing":
        return f"the key '{key}' is missing"
    if error["type"] == "string_pattern_mismatch":
        return f"'{key}' may hold only ASCII letters, digits and punctuation, without a backslash"
    if error["type"].startswith("union_tag"):
        return f'\'{key}.kind\' must be "dicom", "dicomweb" or "fhir"'
    message = error["msg"].removeprefix("Value error, ")
    return f"'{key}': {message}" if key else message
