"""The data sets of Storage Commitment (PS3.4 J.3)."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydicom import Dataset

from dicom_io.elements import assign, text, whole_number
from dicom_io.messages.verdicts import Verdict

REQUEST_ACTION = 1
_ALL_COMMITTED_EVENT, _FAILURES_EVENT = 1, 2


class Instance(NamedTuple):
    sop_class: str
    sop_uid: str


def encode_request(transaction_uid: str, instances: Iterable[Instance]) -> Dataset:
    references = [_reference(each) for each in instances]
    return assign(Dataset(), TransactionUID=transaction_uid, ReferencedSOPSequence=references)


def read_request(request: Dataset) -> tuple[str, list[Instance]]:
    return text(request, "TransactionUID"), [_instance(each) for each in _items(request, "Referenced")]


def encode_answer(transaction_uid: str, verdicts: Mapping[Instance, Verdict]) -> tuple[Dataset, int]:
    """With its event type."""
    answer = assign(list_outcomes(verdicts.items()), TransactionUID=transaction_uid)
    return answer, _FAILURES_EVENT if "FailedSOPSequence" in answer else _ALL_COMMITTED_EVENT


def read_answer(answer: Dataset) -> tuple[str, dict[str, int]]:
    """The transaction's UID, and each instance's verdict by its UID."""
    return text(answer, "TransactionUID"), read_outcomes(answer)


def list_outcomes(outcomes: Iterable[tuple[Instance, int]]) -> Dataset:
    """Each instance with 0 or its Failure Reason. STOW-RS answers in the same two lists."""
    outcomes = list(outcomes)
    kept = [_reference(each) for each, reason in outcomes if not reason]
    failed = [assign(_reference(each), FailureReason=int(reason)) for each, reason in outcomes if reason]
    lists = {"ReferencedSOPSequence": kept, "FailedSOPSequence": failed}
    return assign(Dataset(), **{keyword: items for keyword, items in lists.items() if items})


def read_outcomes(answer: Dataset) -> dict[str, int]:
    """An instance that is in both lists has failed."""
    return {_instance(each).sop_uid: 0 for each in _items(answer, "Referenced")} | {
        _instance(each).sop_uid: whole_number(each, "FailureReason") or Verdict.PROCESSING_FAILURE
        for each in _items(answer, "Failed")
    }


def _reference(instance: Instance) -> Dataset:
    return assign(
        Dataset(), ReferencedSOPClassUID=instance.sop_class, ReferencedSOPInstanceUID=instance.sop_uid
    )


def _items(dataset: Dataset, which: str) -> list[Dataset]:
    return list(dataset.get(f"{which}SOPSequence") or [])


def _instance(item: Dataset) -> Instance:
    return Instance(text(item, "ReferencedSOPClassUID"), text(item, "ReferencedSOPInstanceUID"))
