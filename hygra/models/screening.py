"""Finds rows that are probably wrong. They are dropped only if validation gains by it."""

from dataclasses import replace

import numpy as np

from hygra.models.results import RowNote
from hygra.models.robust_pca import RobustPCA
from hygra.models.samples import Samples
from hygra.models.steps import standardise
from hygra.models.validation import SEARCH_ROWS, Fold, Recipe, Tried, cross_validate, split

GROSS = 6.0
"""In robust deviations of the held-out errors (the Hampel identifier)."""
SUSPECT = 4.0
MOST_DROPPED = 0.05
"""More than this share are no mistakes but the way the process behaves."""
NEIGHBOURS = 40


def screen(samples: Samples, pilot: Recipe, seed: int, row_notes: list[RowNote]) -> tuple[Samples, Tried]:
    """The rows to keep, and the pilot's validation on all of them."""
    stride = -(-len(samples) // SEARCH_ROWS)
    folds = [replace(fold, train=fold.train[::stride]) for fold in split(samples, seed)]
    first = cross_validate(pilot, samples, folds)
    errors = samples.y - first.predicted
    scores = _scores(first, samples)
    gross = scores > GROSS
    if 0 < gross.sum() <= max(1, MOST_DROPPED * len(samples)):
        without = [Fold(fold.train[~gross[fold.train]], fold.test) for fold in folds]
        second = cross_validate(pilot, samples, without)
        gross &= _scores(second, samples) > GROSS
        gross &= np.abs(samples.y - second.predicted).mean() < np.abs(errors).mean()
    else:
        gross[:] = False
    for k in np.flatnonzero(scores > SUSPECT):
        reason = (
            f"{samples.roles.target} is {samples.y[k]:.4g} where other rows suggest {first.predicted[k]:.4g}"
        )
        row_notes.append(RowNote(int(samples.rows[k]), reason, bool(gross[k]), outlier=True))
    return samples[~gross], first


def _scores(tried: Tried, samples: Samples) -> np.ndarray:
    """Each error against the usual one, overall or at its level of the target, whichever is larger."""
    sizes = np.abs(samples.y - tried.predicted)
    usual = np.full(len(sizes), max(float(np.median(sizes)), 0.005 * float(samples.y.std())))
    for part in np.array_split(np.argsort(tried.predicted), int(np.clip(len(sizes) // NEIGHBOURS, 1, 20))):
        usual[part] = np.maximum(usual[part], np.median(sizes[part]))
    return np.asarray(sizes / (1.4826 * usual))


def flag_unusual_inputs(samples: Samples, row_notes: list[RowNote]) -> None:
    x = samples.x[:, : len(samples.roles.inputs)]
    if x.shape[1] > 2 and len(x) >= 20:
        unusual = RobustPCA().fit(standardise(x)(x)).outliers_
        reason = "the inputs are unlike those of most rows (robust PCA)"
        row_notes.extend(
            RowNote(row, reason, dropped=False, outlier=True) for row in samples.rows[unusual].tolist()
        )
