import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from typer import BadParameter

from pipelines.plaque.segment.network.model import Encoder, MouthNet
from pipelines.plaque.segment.network.outputs import Map, Scene
from pipelines.plaque.simulator import simulate_photo
from pipelines.plaque.simulator.dice import Dice
from pipelines.plaque.training import loop
from pipelines.plaque.training.__main__ import main
from pipelines.plaque.training.examples import UNSCORED, make_example
from pipelines.plaque.training.mouths import Mouth, folds_of
from pipelines.plaque.training.variation import vary


@pytest.fixture(scope="module")
def mouths():
    drawn = (simulate_photo(seed, size_px=(320, 200), camera="white-light", varied=True) for seed in range(4))
    return [Mouth(each.photo.rgb, each.teeth) for each in drawn]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    torch.manual_seed(0)
    save_file(Encoder().state_dict(), path := tmp_path_factory.mktemp("encoder") / "model.safetensors")
    return path


def test_one_seed_gives_one_set_of_weights_that_the_network_loads(tmp_path, mouths, encoder):
    for number, mouth in enumerate(mouths):
        Image.fromarray(mouth.rgb).save(tmp_path / f"{number}.jpg")
        Image.fromarray(mouth.teeth).save(tmp_path / f"{number}.png")
    paths = [tmp_path / "first", tmp_path / "again"]
    for path in paths:
        main(tmp_path, encoder, path, steps=2)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    network = MouthNet()
    network.load_state_dict(load_file(paths[0]))
    assert all(weights.isfinite().all() for weights in network.parameters())

    (tmp_path / "0.png").unlink()
    with pytest.raises(BadParameter, match=r"0\.png"):
        main(tmp_path, encoder, paths[0], steps=2)


def test_a_run_goes_on_from_its_checkpoint(tmp_path, mouths, encoder, monkeypatch):
    steps = []

    def break_off_once(numbers, _title):
        for step in numbers:
            steps.append(step)
            if steps == [1, 2]:
                raise KeyboardInterrupt
            yield step

    monkeypatch.setattr(loop, "track", break_off_once)
    monkeypatch.setattr(loop, "_STEPS_PER_CHECKPOINT", 1)
    with pytest.raises(KeyboardInterrupt):
        loop.train(mouths, encoder, tmp_path / "out", steps=2)
    loop.train(mouths, encoder, tmp_path / "out", steps=2)
    assert (steps, [path.name for path in tmp_path.iterdir()]) == ([1, 2, 2], ["out"])


def test_copies_of_a_picture_are_held_out_together(mouths):
    first = mouths[0]
    copies = [Mouth(first.rgb[10:, 20:].copy(), first.teeth[10:, 20:].copy())]
    copies.append(Mouth(first.rgb[:, ::-1].copy(), first.teeth[:, ::-1].copy()))
    assert folds_of([*mouths, *copies]) == [0, 1, 2, 3, 0, 0]


def test_plaque_is_taught_only_on_fluorescing_teeth(mouths):
    rng, dice = np.random.default_rng(0), Dice(0, varied=True)
    examples = [vary(dice, make_example(rng, mouths, (128, 96))) for _ in range(150)]
    assert {each.scene for each in examples} == set(Scene)
    for each in examples:
        scored = each.targets[..., Map.PLAQUE] != UNSCORED
        assert np.array_equal(
            scored, (each.targets[..., Map.TOOTH] == 1) & (each.scene == Scene.FLUORESCENCE)
        )
