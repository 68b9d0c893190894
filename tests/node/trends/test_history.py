from pathlib import Path

import pytest

from node.config.profiles import Profile
from node.trends.chart import tooth_chart
from node.trends.history import read_history
from node.trends.plot import plot_of
from pipelines.teeth import Tooth
from tests.support.postgresql import BOTH_DATABASES, clinic_on
from tests.support.stated import INCISOR, MOLAR, REFUSAL, photo, revise, scan, store

JANUARY, MAY, JULY = "2026-01-15", "2026-05-15", "2026-07-15"
FIGURES = {"distance_mm": 0.2, "bone_level_mm": 0.5, "bqi_points": 3, "tooth_bqi_points": 6}
PROFILES = (Profile(name="known", sender="SCANNER", repeatability=FIGURES),)


def history(database, visit_id=1, profiles=PROFILES):
    with database.reading() as session:
        return read_history(session, visit_id, profiles, Path())


def steps(series, which="since_previous"):
    return [(each.difference, each.verdict) for point in series.points if (each := getattr(point, which))]


def values(series):
    return [point.value for point in series.points]


def test_only_a_difference_beyond_repeatability_is_a_change(database):
    for day, record in ((JULY, scan(3.35, 2.9)), (JANUARY, scan(3.0, 2.0)), (MAY, scan(3.2))):
        store(database, day, record)
    ((distance, bone),) = (site.series for site in history(database).sites)
    assert steps(distance) == [(0.2, "within_repeatability"), (0.15, "within_repeatability")]
    assert (steps(distance, "since_first"), distance.has_changed) == ([(0.35, "change")], True)
    assert (values(bone), steps(bone)) == ([2.0, None, 2.9], [(0.9, "change")])

    distance = history(database, profiles=()).sites[0].series[0]
    assert (steps(distance), distance.has_changed) == ([(0.2, "unknown"), (0.15, "unknown")], False)


def test_a_difference_within_a_values_own_uncertainty_is_no_change(database):
    for day, mm in ((JANUARY, 3.0), (MAY, 3.3), (JULY, 3.7)):
        store(database, day, scan(mm, uncertainty_mm=0.35 if day == MAY else 0.1))
    assert steps(history(database).sites[0].series[0]) == [(0.3, "within_uncertainty"), (0.4, "change")]


def test_values_of_another_method_are_neither_compared_nor_joined(database):
    respaced = Profile(name="known", spacing_mm={"depth": 0.01, "a_line": 0.03})
    others = [{"calibration": "sha256:1"}, {"model": "weights 3"}, {"profile": respaced}]
    store(database, "2025-01-01", scan(3.0))
    for month, other in enumerate(others, start=2):
        store(database, f"2025-0{month}-01", scan(5.0, **other))
    store(database, "2025-06-01", scan(5.0), sender="OTHER")
    store(database, "2025-07-01", scan(3.1))
    (series,) = history(database).sites[0].series
    assert steps(series) == [(None, "other_method")] * 5
    assert steps(series, "since_first") == [(0.1, "within_repeatability")]
    assert [point.repeatability for point in series.points] == [0.2] * 4 + [None, 0.2]
    assert (plot_of(series).lines, plot_of(series).band_px) == ([], None)


def test_what_never_shares_a_line(database):
    side = Tooth("FDI", 21)
    for day, bqi in ((JANUARY, 10), (MAY, 15)):
        plain = photo(bqi, bqi + 1, disclosed="no", side_teeth={side: 2 * bqi})
        others = (photo(50, 51, disclosed="yes"), photo(70, 71, surface="lingual"), photo(bqi + 2))
        store(database, day, plain, *others, scan(3.0, tooth=None))
    found = history(database)
    lines = {
        (site.tooth.number, site.surface, each.quantity, each.measure.key): (values(each), steps(each))
        for site in found.sites
        for each in site.series
    }
    same = [(0, "within_repeatability")]
    assert lines == {
        (11, "buccal", "tooth_bqi_points", "bqi-nodye"): ([11, 16], [(5, "within_repeatability")]),
        (11, "buccal", "bqi_points", "bqi-nodye"): ([10, 15], [(5, "change")]),
        (11, "buccal", "tooth_bqi_points", "bqi-dyed"): ([51, 51], same),
        (11, "buccal", "bqi_points", "bqi-dyed"): ([50, 50], same),
        (11, "lingual", "tooth_bqi_points", "bqi"): ([71, 71], same),
        (11, "lingual", "bqi_points", "bqi"): ([70, 70], same),
        (21, "buccal", "tooth_bqi_points", "bqi-nodye"): ([20, 30], [(10, "off_centre")]),
    }
    assert [(each.value, each.since_previous) for each in found.unplaced] == [
        (value, None) for value in (12, 3.0, 17, 3.0)
    ]


@pytest.fixture(params=BOTH_DATABASES)
def either_database(request, tmp_path):
    with clinic_on(request.param, tmp_path) as clinic:
        yield clinic.database


def test_withdrawn_results_are_gone_and_the_rest_are_marked(either_database):
    database = either_database
    signed, withdrawn = store(database, JANUARY, scan(3.0), scan(9.0))
    (misfiled,) = store(database, MAY, scan(8.0), patient_name="Another Patient")
    store(database, JULY, scan(None))
    revise(database, signed, sign=True)
    for result_id in (withdrawn, misfiled):
        revise(database, result_id, withdrawal="Wrong.")
    found = history(database)
    assert [(each.value, each.is_signed, each.absent_reason) for each in found.sites[0].series[0].points] == [
        (3.0, True, None),
        (None, False, REFUSAL),
    ]
    assert ([each.taken_on for each in found.visits], found.warnings) == ([JANUARY, JULY], [])


def test_a_patient_is_an_issuer_and_an_id(database):
    store(database, JANUARY, scan(3.0))
    store(database, MAY, scan(3.1), patient_name="SIMULATED PATIENT", birth_date="1981-01-01")
    store(database, JULY, scan(4.0), issuer="elsewhere")
    for day in (JANUARY, MAY):
        store(database, day, scan(5.0), patient_id="")
    assert [values(history(database, each).sites[0].series[0]) for each in (1, 3, 4)] == [
        [3.0, 3.1],
        [4],
        [5],
    ]
    (warning,) = history(database).warnings
    assert "different birth dates: 1980-01-01; 1981-01-01" in warning


def test_only_a_known_earlier_visit_is_compared_with(database):
    store(database, "2026-01-15T10:00:00+00:00", scan(4.0), scan(4.5))
    store(database, "2026-01-15T11:00:00+02:00", scan(3.0))
    store(database, JANUARY, scan(6.0))
    store(database, "", scan(7.0))
    (series,) = history(database).sites[0].series
    assert (values(series), steps(series)) == ([7.0, 3.0, 4.0, 4.5, 6.0], [(1, "change"), (1.5, "change")])


def test_a_plot_is_to_scale(database):
    for day, mm in (("2026-01-01", 3.0), ("2026-01-11", None), ("2026-02-10", 4.0)):
        store(database, day, scan(mm))
    plot = plot_of(history(database).sites[0].series[0])
    first, gap, last = plot.markers
    assert list(plot.levels) == [2, 2.5, 3, 3.5, 4, 4.5]
    assert (first.y_px, gap.y_px, last.y_px) == (plot.levels[3], None, plot.levels[4])
    assert gap.x_px - first.x_px == pytest.approx((last.x_px - first.x_px) / 4, abs=0.1)
    assert plot.band_px[1] - plot.band_px[0] == pytest.approx(0.4 * (first.y_px - last.y_px), abs=0.2)


def test_the_chart_suits_the_dentition(database):
    dentitions = [(INCISOR, MOLAR), (Tooth("FDI", 55),), (Tooth("Triadan", 104),)]
    for number, teeth in enumerate(dentitions):
        store(database, JANUARY, *(scan(3.0, tooth=each) for each in teeth), patient_id=str(number))
    charts = [
        [[*row.halves[0], *row.halves[1]] for row in tooth_chart(history(database, n))] for n in (1, 2, 3)
    ]
    assert [[(row[0].tooth.number, row[-1].tooth.number) for row in chart] for chart in charts] == [
        [(18, 28), (48, 38)],
        [(18, 28), (55, 65), (85, 75), (48, 38)],
        [(111, 211), (411, 311)],
    ]
    with_results = [cell.universal for chart in charts for row in chart for cell in row if cell.sites]
    assert with_results == ["8", "19", "A", None]
