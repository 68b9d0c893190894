"""The site file."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyAddress,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from dicom_io.errors import InputError
from node.profiles import Profile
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


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


class Secret(Table):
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
            return (self.file.read_text("utf-8-sig") if self.file else os.environ[str(self.env)]).strip()
        except KeyError as error:
            raise InputError(f"The environment variable {self.env} is not set.") from error
        except (OSError, ValueError) as error:
            raise InputError(f"The secret in {self.file} cannot be read as UTF-8 text.") from error


class DatabaseServer(Table):
    """PostgreSQL, for a node of several machines."""

    url: str
    password: Secret | None = None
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
    key_password: Secret | None = None


class DicomListener(Table):
    host: str = "127.0.0.1"
    port: Port = 11112
    ae_title: AeTitle = "GUMLINE"


class WebListener(Table):
    host: str = "127.0.0.1"
    port: Port = 8080
    tls: Certificate | None = None
    metrics_token: Secret | None = None  # without one, /metrics is off
    idle_minutes: float = Field(default=30, gt=0, le=720)  # a login ends after this long without use


class Source(Table):
    ae_title: AeTitle
    address: IPvAnyAddress | None = None


class DicomDestination(Table):
    name: Name
    kind: Literal["dicom"]
    ae_title: AeTitle
    host: str
    port: Port
    release: Release = "preliminary"
    archive: bool = True  # it keeps what it is sent, so the node need not
    commitment: bool = False  # it counts as keeping an original only once it has said so


class SmartClient(Table):
    """SMART Backend Services."""

    client_id: str
    private_key_file: SitePath
    key_id: str
    scope: str = "system/*.cruds"


class FhirDestination(Table):
    name: Name
    kind: Literal["fhir"]
    url: HttpUrl
    patient_id_system: str | None = None  # for ids that name no issuer
    issuers: dict[str, str] = Field(default_factory=dict)  # DICOM issuer to FHIR identifier system
    release: Release = "reviewed"
    transactions: bool = False
    omit: frozenset[OptionalResource] = frozenset()  # resource types that the server cannot store
    token_file: SitePath | None = None
    smart: SmartClient | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.patient_id_system and not self.issuers:
            raise ValueError("give patient_id_system or issuers, or no patient can be found")
        if self.token_file and self.smart:
            raise ValueError("give token_file or smart, not both")
        return self


Destination = Annotated[DicomDestination | FhirDestination, Field(discriminator="kind")]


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


class Site(Table):
    data_dir: SitePath = Path("data")
    quiet_seconds: float = Field(default=30, ge=0)
    organization: Name | None = None  # that signed reports name; by default the node's AE title
    keep_days: float | None = Field(default=None, ge=0)  # None: images are never deleted
    log_format: Literal["text", "json"] = "text"
    database: DatabaseServer | None = None
    dicom: DicomListener = DicomListener()
    web: WebListener = WebListener()
    sources: tuple[Source, ...] = ()
    destinations: tuple[Destination, ...] = ()
    profiles: tuple[Profile, ...] = ()
    mouth: Mouth = Mouth(numbering="FDI", teeth=())  # none chosen: all that were photographed

    @model_validator(mode="after")
    def _check(self) -> Self:
        for table, entries in (("destinations", self.destinations), ("profiles", self.profiles)):
            names = [entry.name for entry in entries]
            if repeated := next((name for name in names if names.count(name) > 1), None):
                raise ValueError(f"two {table} are named '{repeated}'")
        return self


def load_site(path: Path) -> Site:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Site.model_validate(values, context={"site_folder": path.absolute().parent})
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


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(
        "."
    )
    key = key.replace("].dicom", "]").replace("].fhir", "]")  # pydantic names the kind, which is no key
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    if error["type"] == "missing":
        return f"the key '{key}' is missing"
    if error["type"] == "string_pattern_mismatch":
        return f"'{key}' may hold only ASCII letters, digits and punctuation, without a backslash"
    if error["type"].startswith("union_tag"):
        return f'\'{key}.kind\' must be "dicom" or "fhir"'
    message = error["msg"].removeprefix("Value error, ")
    return f"'{key}': {message}" if key else message
