import numpy as np
import torch

from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.training.examples import augmented_batch
from pipelines.periodontal.training.fine_tuning import fine_tune
from pipelines.periodontal.training.loss import slice_loss
from tests.pipelines.periodontal.phantom import make_phantom
from tests.pipelines.periodontal.scans import labelled


def test_it_learns_a_strange_scanner_and_leaves_the_shipped_model_alone(tmp_path):
    examples = labelled(make_phantom(0, b_scans=4, odd_scanner=True), range(4)).examples()
    batch = augmented_batch(examples, examples[0].columns, np.random.default_rng(0), torch.device("cpu"))

    def loss_of(networks):
        return slice_loss(networks.slices.read(batch.bands), batch).item()

    shipped = load_model()
    before = loss_of(shipped.networks)
    assert loss_of(fine_tune(shipped, examples, 0, 15, tmp_path, lambda *_: None)) < 0.8 * before
    assert loss_of(shipped.networks) == before
