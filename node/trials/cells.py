"""The cells that say whose a row is and what made it. Every choice of name or pseudonym is made here."""

from dataclasses import asdict, dataclass

from node.store.tables import Result
from node.trends.methods import device_of, method_of
from node.trials.pseudonyms import Pseudonyms
from node.trials.reading import DatedVisit, ExportedResult

Cells = dict[str, object]  # by column; one that is left out is empty

VISIT_COLUMNS = ("subject", "issuer", "name", "birth_date", "study_uid", "visit", "visit_date")
METHOD_COLUMNS = ("device", "algorithm", "model", "calibration")


@dataclass(frozen=True)
class Naming:
    pseudonyms: Pseudonyms | None

    def visit(self, dated: DatedVisit) -> Cells:
        visit = dated.visit
        if self.pseudonyms:
            subject = self.pseudonyms.subject(dated)
            return {"subject": subject, "visit": self.pseudonyms.visit(visit), "visit_date": dated.day}
        return {
            "subject": dated.patient.id,
            "issuer": dated.patient.issuer,
            "name": visit.patient_name,
            "birth_date": visit.birth_date,
            "study_uid": visit.study_uid,
            "visit": visit.id,
            "visit_date": dated.day,
        }

    def method(self, entry: ExportedResult) -> dict[str, str]:
        device = device_of(entry.source, entry.record)
        method = asdict(method_of(entry.record, entry.source)) if entry.record else {}
        return method | {"device": self.pseudonyms.device(device) if self.pseudonyms else device}

    def result(self, result: Result) -> str | int:
        return self.pseudonyms.result(result) if self.pseudonyms else result.id

    def grader(self, user_name: str | None) -> str | None:
        return self.pseudonyms.grader(user_name) if self.pseudonyms and user_name else user_name

    def free_text(self, text: str | None) -> str | None:
        """What a reviewer typed, or an error quotes from a file, can name anyone."""
        return None if self.pseudonyms else text
