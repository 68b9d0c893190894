"""A path in a site file."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _from_site_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("site_folder", Path())
    return folder / path.expanduser()


SitePath = Annotated[Path, AfterValidator(_from_site_folder)]
