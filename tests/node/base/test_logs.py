import json
import logging

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from node.base.logs import DiscreetHandler
from tests.support.postgresql import BOTH_DATABASES, clinic_on

PATIENT = "Simulated^Patient"


def logger(name, log_format):
    log = logging.Logger(name)
    log.addHandler(DiscreetHandler(log_format))
    return log


def test_json_has_fields_for_the_ids(capsys):
    logger("node.any", "json").info("Sent delivery %d of result %d", 7, 12, extra={"patient": PATIENT})
    line = json.loads(capsys.readouterr().err)
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "INFO",
        "logger": "node.any",
        "message": "Sent delivery 7 of result 12",
        "delivery_id": 7,
        "result_id": 12,
    }


def test_a_library_that_repeats_itself_is_heard_once(capsys):
    log = logger("dbos", "text")
    for _ in range(3):
        log.warning("The disk is full")
    assert capsys.readouterr().err.count("full") == 1


@pytest.mark.parametrize("database", BOTH_DATABASES)
def test_no_error_and_no_library_can_name_a_patient(database, tmp_path, capsys):
    with clinic_on(database, tmp_path) as clinic:
        try:
            with clinic.database.writing() as session:
                session.execute(text(f"INSERT INTO visits (patient_name) VALUES ('{PATIENT}')"))
        except DBAPIError as error:
            cause = error
    assert PATIENT in str(cause)
    for log_format in ("text", "json"):
        log = logger("node.any", log_format)
        log.error("Could not store: %s", cause)
        log.error("A wrong template: %d", PATIENT)
        try:
            raise ValueError(PATIENT) from cause
        except ValueError:
            log.exception("It failed")
        logger("httpx", log_format).warning("GET /Patient?name=%s", PATIENT)
        written = capsys.readouterr().err
        assert PATIENT not in written
        code = "23502" if database == "postgresql" else "SQLITE_CONSTRAINT_NOTNULL"
        assert all(each in written for each in (code, "ValueError", "test_logs.py", "from httpx"))
