"""Names that are the same in every export, and that nobody can work back without the node's secret."""

import hmac
import json
import secrets
from base64 import b32encode

from sqlalchemy import select

from node.store.database import Database
from node.store.tables import Result, Secret, Visit
from node.trials.reading import DatedVisit

_SECRET = "pseudonyms"
_LETTERS = 12  # 60 bits


class Pseudonyms:
    def __init__(self, database: Database) -> None:
        with database.writing() as session:
            secret = session.scalar(select(Secret).where(Secret.name == _SECRET))
            if secret is None:
                session.add(secret := Secret(name=_SECRET, value=secrets.token_hex(32)))
        self._key = secret.value.encode()

    def subject(self, dated: DatedVisit) -> str:
        """A visit with no patient id stands alone."""
        patient = dated.patient
        return self._of("subject", patient.issuer, patient.id, "" if patient.id else dated.visit.study_uid)

    def visit(self, visit: Visit) -> str:
        return self._of("visit", visit.issuer, visit.patient_id, visit.study_uid)

    def result(self, result: Result) -> str:
        return self._of("result", self.visit(result.visit), result.key)

    def grader(self, user_name: str) -> str:
        return self._of("grader", user_name)

    def device(self, device: str) -> str:
        return self._of("device", device)

    def _of(self, kind: str, *parts: str) -> str:
        digest = hmac.digest(self._key, json.dumps([kind, *parts]).encode(), "sha256")
        return f"{kind}-{b32encode(digest[:10]).decode()[:_LETTERS].lower()}"
