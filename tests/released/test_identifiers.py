"""The values of commit e9f9dca. If one moves, resends become conflicts, and Observations are filed twice."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from dicom_io.header import read_header
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.reading.fingerprint import fingerprint
from dicom_io.uids import derive_uuid
from dicom_io.writing.outputs import Edition, RevisionStamp
from node.config.profiles import Profile
from node.review.values import values_digest
from pipelines.images import Volume
from pipelines.teeth import Tooth
from tests.support import stated
from tests.support.datasets import SPACING, colour_bars

SUBJECT = Subject(
    "D'07", "Müller^Zoé", date(2019, 2, 3), "dog", date(2026, 3, 4), Tooth("Triadan", 104), "buccal", "kennel"
)
VOLUME = Volume(np.arange(240, dtype=np.uint16).reshape(3, 10, 8), SPACING)


@pytest.mark.parametrize(
    ("image", "sop_uid", "series_uid", "content", "pixels"),
    [
        (
            colour_bars(),
            "2.25.83701260811820444143180819590912943355",
            "2.25.144665318266323710175188080635191684079",
            "45c95abfe132216723346d944ee3e2a0299cbd67332f071527bbb966c894b327",
            "0595f08ee35b9566d75c9b1ead6dc405",
        ),
        (
            VOLUME,
            "2.25.225292788698375813850076552614503256625",
            "2.25.303520641836399862063584340328955283596",
            "a5e893f47bc542dce210584f908ecacb36737abd1520cdd0d6b1000d1597ebe6",
            "83ae962bcf82303e792f96b10c4cc7e0",
        ),
    ],
)
def test_a_wrapped_files_uids_and_its_fingerprint(image, sop_uid, series_uid, content, pixels):
    source = wrap(image, SUBJECT)
    assert (source.SOPInstanceUID, source.SeriesInstanceUID) == (sop_uid, series_uid)
    assert source.StudyInstanceUID == "2.25.192579052005726679050462462962309993832"
    found = fingerprint(source)
    assert (found.content, found.pixels, found.damaged) == (content, pixels, False)


def test_a_results_uid_and_those_of_its_objects():
    header = read_header(source := wrap(VOLUME, SUBJECT))
    result = derive_uuid("scan", header.patient, header.study_uid, source.SOPInstanceUID)
    assert str(result) == "89ec78d2-bb27-5f16-a478-e8e1f618468f"
    made = Edition(header, "plaque", RevisionStamp(2), "digest", ()).identity(
        "summaries", 1, one_series_per_visit=True
    )
    assert made["sop_instance_uid"] == "2.25.340024968342948920536952246279248052559"
    assert made["series_instance_uid"] == "2.25.1334881015378648880499779881803326538"


def test_the_digest_behind_a_revisions_uids_follows_only_what_is_stored():
    """This value is later than the release, whose revisions keep the UIDs that they were stored with."""
    record = replace(stated.scan(3.25, 1.5), uid="result", header=read_header(wrap(VOLUME, SUBJECT)))
    record = replace(record, header=replace(record.header, attributes={}))
    elsewhere = replace(record, profile=Profile(name="other"), state_folder="1-1-0a1b2c3d")
    assert record.edition("pixels").digest == elsewhere.edition("pixels").digest
    assert record.edition("pixels").digest.startswith("f94dcfc3dff6f4ba0528c3578913da25")
    assert replace(record, caveats=("More.",)).edition("pixels").digest != record.edition("pixels").digest
    assert values_digest(record.measurements) == "146668dc319c56dd"
