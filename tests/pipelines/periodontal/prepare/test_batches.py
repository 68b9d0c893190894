import numpy as np
import pytest

from pipelines.periodontal.prepare.batches import BATCH_SIZE, in_batches


@pytest.mark.parametrize("count", [0, 1, BATCH_SIZE, BATCH_SIZE + 1, 250])
def test_each_item_is_worked_on_once(count):
    visits = np.zeros(count, int)

    def visit(batch):
        visits[batch] += 1

    in_batches(visit, count)
    assert visits.tolist() == [1] * count


def test_a_failed_batch_is_not_left_as_a_hole():
    def fail_late(batch):
        if batch.start > 200:
            raise MemoryError

    with pytest.raises(MemoryError):
        in_batches(fail_late, 250)
