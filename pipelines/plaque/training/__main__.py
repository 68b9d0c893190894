"""`python -m pipelines.plaque.training PHOTOS ENCODER`"""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.plaque.segment.network.model import WEIGHTS_PATH
from pipelines.plaque.training.loop import STEPS, train
from pipelines.plaque.training.mouths import folds_of, read_mouths


def main(
    photos: Annotated[Path, typer.Argument(file_okay=False, exists=True, help="Photos and their outlines.")],
    encoder: Annotated[Path, typer.Argument(dir_okay=False, exists=True, help="The weights of ResNet-18.")],
    out: Annotated[Path, typer.Option(help="Where to write the weights.")] = WEIGHTS_PATH,
    steps: Annotated[int, typer.Option(min=1)] = STEPS,
) -> None:
    """Rebuild the plaque network's weights. A sixth of the photos is held out."""
    try:
        mouths = read_mouths(photos)
    except (OSError, ValueError) as error:
        raise typer.BadParameter(str(error)) from error
    train([mouth for mouth, fold in zip(mouths, folds_of(mouths), strict=True) if fold], encoder, out, steps)


if __name__ == "__main__":
    typer.run(main)
