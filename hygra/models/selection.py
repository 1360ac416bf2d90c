"""Chooses one candidate, or an average of several, and says how well that choice itself holds up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hygra.models.ranking import Ranking, rank
from hygra.models.recipes import MOST_MEMBERS
from hygra.models.samples import Samples
from hygra.models.validation import Tried, rms
from hygra.records import Floats

RESAMPLES = 200
PICKS = 4
MOST_BLOCKS = 200
PERIODS = 20
LEAST_SHARE = 0.04
NEAR = 1.03
"""GPR is preferred to a candidate that is not significantly better, if its RMSE is within this factor."""


@dataclass(frozen=True, eq=False)
class Choice:
    weights: Floats
    predicted: Floats
    """For each row, by candidates that were neither fitted to it nor chosen with its help."""
    ranking: Ranking


def choose(tried: list[Tried], samples: Samples, seed: int) -> Choice:
    """The last of `tried` is the mean of the target. It is ranked, and never chosen."""
    predicted = np.array([each.predicted for each in tried])
    ranking = rank(predicted - samples.y, samples.groups)
    predicted, errors = predicted[:-1], predicted[:-1] - samples.y
    if len(predicted) == 1:
        return Choice(np.array([1.0, 0.0]), predicted[0], ranking)
    blocks = _blocks(samples)
    count = blocks.max() + 1
    products = np.array([errors[:, blocks == b] @ errors[:, blocks == b].T for b in range(count)])
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    resampled = np.tensordot(draws, products, 1)
    single, blended = (
        np.array([_greedy(each, picks, samples.independent) for each in resampled]) for picks in (1, PICKS)
    )
    unseen = (draws == 0).T / (draws == 0).sum(axis=0)[:, None]

    def honest(weights: Floats) -> Floats:
        return np.vecdot((unseen @ weights)[blocks], predicted.T)

    best = _preferred(tried, [rms(each) for each in errors], ranking)
    if np.mean(np.vecdot(blended @ products.sum(axis=0), blended)) < np.mean(
        single @ np.vecdot(errors, errors)
    ):
        return Choice(np.append(_pruned(blended.mean(axis=0)), 0), honest(blended), ranking)
    return Choice(
        np.eye(len(tried))[best],
        max(predicted[best], honest(single), key=lambda p: rms(p - samples.y)),
        ranking,
    )


def _blocks(samples: Samples) -> NDArray[np.intp]:
    """Rows that are resampled together: a batch where there are enough, else a run of rows."""
    if samples.groups is not None and len(np.unique(samples.groups)) >= 8:
        return np.unique(samples.groups, return_inverse=True)[1] % MOST_BLOCKS
    return (
        np.arange(len(samples))
        * min(len(samples), MOST_BLOCKS if samples.independent else PERIODS)
        // len(samples)
    )


def _greedy(products: Floats, picks: int, repeats: bool) -> Floats:
    """Adds the candidate that most lowers the average's squared error, again and again (Caruana 2004).

    A few batches or periods are too little evidence to stake much on one candidate: then none repeats.
    """
    counts = np.zeros(len(products))
    for _ in range(picks):
        barred = 0 if repeats else np.where(counts > counts.min(), np.inf, 0)
        counts[np.argmin(2 * counts @ products + products.diagonal() + barred)] += 1
    return counts / picks


def _pruned(weights: Floats) -> Floats:
    """Each member costs time on every live reading, so the slight ones go."""
    kept = np.argsort(-weights, kind="stable")[:MOST_MEMBERS]
    result = np.zeros_like(weights)
    result[kept] = weights[kept] * (weights[kept] >= min(LEAST_SHARE, weights.max()))
    return result / float(result.sum())


def _preferred(tried: list[Tried], rmse: list[float], ranking: Ranking) -> int:
    order = [int(k) for k in np.argsort(rmse, kind="stable")]
    equals = (k for k in order if k in ranking.equals and rmse[k] <= NEAR * rmse[order[0]])
    return next((k for k in equals if tried[k].recipe.family == "gpr"), order[0])
