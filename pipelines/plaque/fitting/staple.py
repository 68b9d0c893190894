"""Fuses several graders' masks by STAPLE, which learns how far to trust each of them."""

from collections.abc import Sequence

import numpy as np

from pipelines.plaque.arrays import Bytes, Label

MOST_GRADERS = 12
_ROUNDS = 50


def fuse_masks(masks: Sequence[Bytes]) -> Bytes:
    """The most probable label of each pixel, from masks of one size that hold `Label` values.

    Expectation-maximisation alternates between that and each grader's confusion matrix. Pixels with the
    same votes have the same answer, so it runs on the distinct patterns of votes.
    """
    if not 1 <= len(masks) <= MOST_GRADERS:
        raise ValueError(f"Give the masks of 1 to {MOST_GRADERS} graders, not {len(masks)}.")
    choices = (len(Label),) * len(masks)
    patterns = np.ravel_multi_index(tuple(masks), choices)
    counts = np.bincount(patterns.ravel())
    seen = np.flatnonzero(counts)
    votes = np.eye(len(Label))[np.array(np.unravel_index(seen, choices))]  # (graders, patterns, label given)

    truth = votes.mean(axis=0)  # (patterns, true label)
    prior = counts[seen] @ truth
    for _ in range(_ROUNDS):
        confusion = np.einsum("p,pt,gpv->gtv", counts[seen], truth, votes) + 1e-6
        confusion /= confusion.sum(axis=-1, keepdims=True)
        truth = prior * np.einsum("gtv,gpv->gpt", confusion, votes).prod(axis=0)
        truth /= truth.sum(axis=-1, keepdims=True)

    fused = np.zeros(len(counts), np.uint8)
    fused[seen] = truth.argmax(axis=-1)
    return np.asarray(fused[patterns])
