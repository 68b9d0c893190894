from safetensors.torch import load_file

from pipelines.plaque.network.model import MouthNet
from pipelines.plaque.network.training import train


def test_one_seed_gives_one_set_of_weights_that_the_network_loads(tmp_path):
    paths = [tmp_path / "first", tmp_path / "again"]
    for path in paths:
        train(path, photos=16, steps=2)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    network = MouthNet()
    network.load_state_dict(load_file(paths[0]))
    assert all(weights.isfinite().all() for weights in network.parameters())
