"""Identifiers that come out the same each time, so that repeated work makes no duplicates."""

import json
import uuid

from pydicom.uid import UID

_NAMESPACE = uuid.UUID("6f1d7c0e-52b9-4d0a-9c53-1b7e4a8d23f6")


def derive_uuid(*parts: object) -> uuid.UUID:
    return uuid.uuid5(_NAMESPACE, json.dumps([str(part) for part in parts]))


def derive_uid(*parts: object) -> UID:
    """A UUID-derived UID (PS3.5 B.2)."""
    return UID(f"2.25.{derive_uuid(*parts).int}")
