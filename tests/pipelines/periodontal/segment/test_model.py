import pytest

from pipelines.periodontal.report import FINE_TUNED
from pipelines.periodontal.segment.model import SHIPPED_WEIGHTS, load_model, save_weights
from pipelines.periodontal.segment.network import Networks
from tests.pipelines.periodontal.scans import run


def test_the_shipped_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6


def test_a_replaced_file_is_read_again(scan, tmp_path):
    save_weights(load_model().networks, path := tmp_path / "site.safetensors")
    before = run(scan.volume, weights=path)
    save_weights(Networks(), path)
    after = run(scan.volume, weights=path)
    assert (before.reason is None, after.reason is None) == (True, False)
    assert before.algorithm.model != after.algorithm.model
    assert FINE_TUNED in before.caveats


def test_another_kind_of_file_is_named(tmp_path):
    (path := tmp_path / "notes.txt").write_text("not weights")
    with pytest.raises(ValueError, match=r"notes\.txt does not hold periodontal weights"):
        load_model(path)
