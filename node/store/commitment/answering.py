"""What the node answers when a source asks it to commit to instances."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import and_, exists, or_, select
from sqlalchemy.orm import Session

from dicom_io.messages.commitment import Instance
from dicom_io.messages.verdicts import Verdict
from node.config.site_file import Config
from node.store.commitment.archives import archives_of, commits, is_archived
from node.store.tables import Delivery, DeliveryState, Input, InputState

_UIDS_A_QUERY = 500


def judge(
    session: Session,
    config: Config,
    instances: Sequence[Instance],
    storable_classes: Collection[str],
    requester: str,
) -> dict[Instance, Verdict | None]:
    """None where an archive may yet come to hold it. A resend has no row, so its first copy speaks for it."""
    # The requester may delete its copy on this answer, so that copy cannot be the ground for it.
    others = tuple(each for each in archives_of(config) if each.ae_title != requester)
    config = config.model_copy(update={"destinations": others})
    is_being_asked = and_(
        Delivery.ask_at.is_not(None),
        Delivery.destination.in_([each.name for each in config.destinations if commits(each)]),
    )
    is_on_its_way = exists().where(
        Delivery.input_id == Input.id,
        Delivery.destination.in_([each.name for each in others]),
        or_(Delivery.state == DeliveryState.PENDING, is_being_asked),
    )
    described = select(Input, Input.tags, is_archived(config), is_on_its_way)
    copies: dict[str, list[Sequence[Any]]] = defaultdict(list)
    for first in range(0, len(instances), _UIDS_A_QUERY):
        uids = {each.sop_uid for each in instances[first : first + _UIDS_A_QUERY]} - set(copies)
        for row in session.execute(
            described.where(Input.sop_uid.in_(uids), Input.state != InputState.REPLACED)
        ):
            copies[row[0].sop_uid].append(row)

    verdicts: dict[Instance, Verdict | None] = {}
    for instance in instances:
        of_copies = [_judge_copy(instance, *row) for row in copies[instance.sop_uid]]
        if instance.sop_class not in storable_classes:
            verdicts[instance] = Verdict.CLASS_NOT_SUPPORTED
        elif not of_copies:
            verdicts[instance] = Verdict.NO_SUCH_INSTANCE
        elif None in of_copies:  # such as a good copy that is about to replace a damaged one
            verdicts[instance] = None
        else:  # nothing says which copy the source means, so the worst counts
            verdicts[instance] = max(filter(None, of_copies), default=Verdict.COMMITTED)
    return verdicts


def _judge_copy(
    instance: Instance, copy: Input, tags: dict[str, list[str]] | None, archived: bool, on_its_way: bool
) -> Verdict | None:
    if copy.state is InputState.RECEIVED:
        return None
    # The source of a damaged copy is asked to send it again, and so must keep its own.
    if copy.state in (InputState.HELD, InputState.DISCARDED) or copy.damaged or tags is None:
        return Verdict.PROCESSING_FAILURE
    if tags.get("SOPClassUID") != [instance.sop_class]:
        return Verdict.CLASS_CONFLICT
    if archived:
        return Verdict.COMMITTED
    return None if on_its_way else Verdict.PROCESSING_FAILURE
