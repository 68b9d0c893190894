"""Whether an archive holds an original. Only then does the node commit to it, or delete it."""

from sqlalchemy import ColumnElement, and_, exists, not_, or_

from node.records.tables import Delivery, DeliveryState, Input
from node.settings import Pacs, Site


def is_archived(site: Site) -> ColumnElement[bool]:
    """A condition on Input."""
    archives = archives_of(site)
    titles = [each.ae_title for each in archives if each.ae_title]
    trusted = [each.name for each in archives if each.kind == "dicomweb" or not each.commitment]
    went_to_one = exists().where(
        Delivery.input_id == Input.id,
        Delivery.state == DeliveryState.SENT,
        Delivery.destination.in_([each.name for each in archives]),
        or_(Delivery.committed_at.is_not(None), Delivery.destination.in_(trusted)),
    )
    came_from_one = and_(Input.sender.in_(titles), not_(Input.is_from_pages))
    return or_(came_from_one, went_to_one.correlate_except(Delivery))


def archives_of(site: Site) -> list[Pacs]:
    return [each for each in site.destinations if each.kind != "fhir" and each.archive]
