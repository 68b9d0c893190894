"""A photo's analysis as it is stored: the network's prediction, and screening's objection if it had one.

The rest follows from these and the photo. A change to a key, or to what it means, needs a new format.
"""

from dataclasses import replace

import numpy as np

from pipelines.editing import check_format
from pipelines.findings import EditingState
from pipelines.images import Photo
from pipelines.plaque.segment.light import may_be_fluorescence
from pipelines.plaque.segment.network.outputs import Prediction, Scene
from pipelines.plaque.segment.recognition import Recognition, recognise_with
from pipelines.plaque.segment.segmentation import Segmentation, outline_teeth, segment
from pipelines.plaque.settings import Settings

_FORMAT = 1


def state_of(prediction: Prediction, objection: str | None) -> EditingState:
    return {
        "format": np.array(_FORMAT),
        "model": np.array(prediction.model),
        "map_logits": prediction.maps,
        "scene_probabilities": np.array([prediction.scene[each] for each in Scene]),
        "camera_vividness": np.array(prediction.vividness),
        "objection": np.array(objection or ""),
    }


def restore(state: EditingState, photo: Photo, settings: Settings) -> tuple[Segmentation, str | None]:
    """The segmentation, and the objection."""
    check_format(state, _FORMAT)
    prediction = Prediction(
        maps=state["map_logits"],
        scene=dict(zip(Scene, state["scene_probabilities"].tolist(), strict=True)),
        vividness=float(state["camera_vividness"]),
        model=str(state["model"]),
    )
    recognition = recognise_with(photo.rgb, lambda _view: prediction)
    return best_outlines(recognition, settings), str(state["objection"]) or None


def best_outlines(recognition: Recognition, settings: Settings) -> Segmentation:
    """Whatever screening says, for a reviewer to start from. Under white light, no plaque is guessed."""
    segmentation = segment(recognition, settings.divergence_threshold)
    if may_be_fluorescence(recognition):
        return segmentation
    nothing = np.zeros_like(segmentation.evidence)
    return replace(segmentation, tooth_score=outline_teeth(recognition), evidence=nothing)
