"""Whether an archive holds an original. Only then does the node commit to it, or delete it."""

from typing import TypeGuard

from sqlalchemy import ColumnElement, and_, exists, not_, or_
from sqlalchemy.orm import aliased

from node.config.site_file import Config, Destination, DicomDestination, Pacs
from node.store.tables import Delivery, DeliveryState, Input


def is_archived(config: Config) -> ColumnElement[bool]:
    """A condition on Input."""
    archives = archives_of(config)
    titles = [each.ae_title for each in archives if each.ae_title and not commits(each)]
    trusted = [each.name for each in archives if not commits(each)]
    # A PACS that has a UID already, as from a damaged copy, may answer "success" and keep what it had.
    earlier, its_delivery = aliased(Input), aliased(Delivery)
    had_its_uid = exists().where(
        earlier.sop_uid == Input.sop_uid,
        earlier.id != Input.id,
        its_delivery.input_id == earlier.id,
        its_delivery.destination == Delivery.destination,
        its_delivery.id < Delivery.id,
        its_delivery.sent_at.is_not(None),
    )
    went_to_one = exists().where(
        Delivery.input_id == Input.id,
        Delivery.state == DeliveryState.SENT,
        Delivery.destination.in_([each.name for each in archives]),
        or_(Delivery.committed_at.is_not(None), Delivery.destination.in_(trusted)),
        ~had_its_uid.correlate_except(earlier, its_delivery),
    )
    came_from_one = and_(Input.sender.in_(titles), not_(Input.is_from_pages))
    return or_(came_from_one, went_to_one.correlate_except(Delivery))


def archives_of(config: Config) -> list[Pacs]:
    return [each for each in config.destinations if each.kind != "fhir" and each.archive]


def commits(destination: Destination) -> TypeGuard[DicomDestination]:
    """Whether it is asked for Storage Commitment."""
    return destination.kind == "dicom" and destination.commitment
