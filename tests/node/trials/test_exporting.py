import csv
from dataclasses import replace
from datetime import date

import pytest
from sqlalchemy import delete

from node.config.site_file import Mouth
from node.results.record import Corrections
from node.store.tables import Secret
from node.trials.exporting import Export, TrialTable
from node.trials.reading import Days
from pipelines.teeth import Tooth
from tests.support.datasets import not_ours
from tests.support.postgresql import BOTH_DATABASES, clinic_on
from tests.support.stated import MOLAR, REFUSAL, photo, revise, scan, store

JANUARY, MAY = "2026-01-15", "2026-05-15"
EDITED = Corrections(edits={"steps": [{"kind": "drag"}]})


def exported(clinic, table=TrialTable.VALUES, days=None, *, pseudonyms=False):
    export = Export(clinic.config, clinic.database, "test", days or Days())
    text = b"".join(export.table(table, with_pseudonyms=pseudonyms)).decode("utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


@pytest.mark.parametrize("database", BOTH_DATABASES)
def test_values_before_and_after_correction(database, tmp_path):
    with clinic_on(database, tmp_path) as clinic:
        records = (scan(3.0, 2.0, calibration="sha256:1"), scan(None), scan(None), scan(9.0), scan(4.0))
        corrected, rescued, _, rejected, undone = store(clinic.database, JANUARY, *records)
        revise(clinic.database, corrected, "first", corrections=EDITED, measurements=scan(3.4).measurements)
        revise(clinic.database, corrected, "second", sign=True)
        revise(clinic.database, rescued, "first", corrections=EDITED, measurements=scan(2.5).measurements)
        revise(clinic.database, rejected, "second", withdrawal="=It moved.")
        revise(clinic.database, undone, "first", corrections=EDITED)
        revise(clinic.database, undone, "second", corrections=Corrections())
        rows = exported(clinic)
    assert columns(rows, "measure automatic value correction status reason") == [
        ("gumline-crest", "3.0", "3.4", "changed", "measured", ""),
        ("cej-crest", "2.0", "", "dropped", "not_measured", ""),
        ("gumline-crest", "", "2.5", "added", "measured", ""),
        ("gumline-crest", "", "", "none", "not_measured", REFUSAL),
        ("", "", "", "", "withdrawn", "'=It moved."),
        ("gumline-crest", "4.0", "4.0", "none", "measured", ""),
    ]
    assert columns(rows[1:], "review corrected_by signed_by rejected_by") == [
        ("signed", "first", "second", ""),
        ("unsigned", "first", "", ""),
        ("unsigned", "", "", ""),
        ("rejected", "", "", "second"),
        ("unsigned", "", "", ""),
    ]
    assert columns(rows[:1], "subject visit_date tooth surface device model calibration") == [
        ("SIM-0001", JANUARY, "FDI 11", "buccal", "SCANNER", "weights 1", "sha256:1")
    ]


def test_a_result_whose_images_became_unreadable_or_are_not_ours_has_no_value(clinic):
    (lost,) = store(clinic.database, MAY, scan(3.0))
    revise(clinic.database, lost, None, measurements=scan(None).measurements, details={})
    clinic.receive(not_ours())
    clinic.admit()
    rows = exported(clinic)
    assert columns(rows, "automatic value status") == [("", "", "not_measured"), ("", "", "skipped")]
    assert "not CT Image" in rows[1]["reason"]


def test_pseudonyms_are_stable_and_secret_and_name_nobody(clinic):
    first, rejected = store(clinic.database, JANUARY, photo(20), photo(30), issuer="North")
    revise(clinic.database, first, "a-grader", sign=True, corrections=EDITED)
    revise(clinic.database, rejected, "a-grader", withdrawal="Typed words.")
    before = exported(clinic, pseudonyms=True)
    store(clinic.database, MAY, photo(10), issuer="North")
    store(clinic.database, MAY, photo(10), issuer="South")
    for day in (JANUARY, MAY):
        store(clinic.database, day, photo(10), patient_id="")

    rows, coverage = (exported(clinic, table, pseudonyms=True) for table in TrialTable)
    assert rows[:2] == before
    subjects = [row["subject"] for row in rows]
    assert [subjects.index(each) for each in subjects] == [0, 0, 0, 3, 4, 5]
    assert [row["subject"] for row in coverage] == subjects[1:]
    assert rows[0]["signed_by"] == rows[0]["corrected_by"] == rows[1]["rejected_by"] != ""
    for private in ("SIM-0001", "North", "Simulated", "1980", "1.2.2026", "a-grader", "Typed", "Test Clin"):
        assert private not in str(rows + coverage)
    with clinic.database.writing() as session:
        session.execute(delete(Secret))
    assert exported(clinic, pseudonyms=True)[0]["subject"] != subjects[0]


def test_coverage_counts_each_place_once_and_keeps_dye_apart(clinic):
    side = Tooth("FDI", 21)
    *_, retaken = store(
        clinic.database,
        JANUARY,
        photo(10, 20, side_teeth={side: 5}),
        photo(20, 30),
        photo(40, 60, tooth=MOLAR),
        photo(5),
        photo(None),
        photo(80, 90, disclosed="yes"),
        scan(3.0),
        photo(99, 99),
    )
    revise(clinic.database, retaken, withdrawal="It was retaken.")
    revise(clinic.database, 1, sign=True)
    store(clinic.database, MAY, photo(None))
    names = "visit_date disclosed basis count total_coverage mean_coverage photos unsigned not_measured"
    assert columns(exported(clinic, TrialTable.COVERAGE), names) == [
        (JANUARY, "unknown", "photos", "3", "60.0", "20.0", "4", "3", "1"),
        (JANUARY, "unknown", "teeth", "3", "90.0", "30.0", "3", "2", "0"),
        (JANUARY, "yes", "photos", "1", "80.0", "80.0", "1", "1", "0"),
        (JANUARY, "yes", "teeth", "1", "90.0", "90.0", "1", "1", "0"),
        (MAY, "unknown", "photos", "0", "", "", "0", "0", "1"),
    ]
    clinic.config = clinic.config.model_copy(update={"mouth": Mouth(numbering="FDI", teeth=(11, 36, 46))})
    assert columns(exported(clinic, TrialTable.COVERAGE)[1:2], "count mean_coverage missing_teeth") == [
        ("2", "42.5", "FDI 46")
    ]


def test_a_mixture_of_calibrations_shows(clinic):
    plain = photo(10)
    store(
        clinic.database, MAY, plain, replace(plain, algorithm=replace(plain.algorithm, calibration="fitted"))
    )
    assert columns(exported(clinic, TrialTable.COVERAGE), "device calibration") == [
        ("SCANNER", "fitted | none")
    ]


def test_a_range_includes_both_ends_across_reads(clinic, monkeypatch):
    monkeypatch.setattr("node.trials.reading._VISITS_A_READ", 2)
    days = [f"2026-01-0{number}" for number in range(1, 6)]
    for day in (*days, ""):
        store(clinic.database, day, scan(3.0), taken_on=day if day != days[2] else "")
    assert [row["visit_date"] for row in exported(clinic)] == [*days, ""]
    within = exported(clinic, days=Days(date(2026, 1, 2), date(2026, 1, 4)))
    assert [row["visit_date"] for row in within] == days[1:4]
