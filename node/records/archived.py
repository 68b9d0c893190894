"""Whether an archive holds an original. Only then does the node commit to it, or delete it."""

from sqlalchemy import ColumnElement, and_, exists, not_, or_

from node.records.tables import Delivery, DeliveryState, Input
from node.settings import Site


def is_archived(site: Site) -> ColumnElement[bool]:
    """A condition on Input."""
    archives = [each for each in site.destinations if each.kind != "fhir" and each.archive]
    came_from_one = and_(Input.sender.in_([each.ae_title for each in archives]), not_(Input.is_from_pages))
    went_to_one = exists().where(
        Delivery.input_id == Input.id,
        Delivery.state == DeliveryState.SENT,
        Delivery.destination.in_([each.name for each in archives]),
        or_(
            Delivery.committed_at.is_not(None),
            Delivery.destination.in_([each.name for each in archives if not each.commitment]),
        ),
    )
    return or_(came_from_one, went_to_one.correlate_except(Delivery))
