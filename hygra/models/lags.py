"""Past values of the inputs, as further columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hygra.records import Floats

HOLD_STEPS = 3
"""A value stands for this many of the shortest lag. After a longer silence, the past is unknown."""


def lagged(x: Floats, times_s: Floats, groups: Floats | None, lags_s: Sequence[float]) -> Floats:
    """Lag-major rows. Each past value is the last one of the same group at or before that time, or NaN."""
    result = np.full((len(x), len(lags_s), x.shape[1]), np.nan)
    result[:, 0] = x
    groups = np.zeros(len(x)) if groups is None else groups
    order = np.lexsort((times_s, groups))
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        times = times_s[rows]
        for k, lag in enumerate(lags_s[1:], start=1):
            before = np.searchsorted(times, times - lag + 1e-6, side="right") - 1
            known = (before >= 0) & (times - lag - times[before] <= HOLD_STEPS * lags_s[1])
            result[rows[known], k] = x[rows[before[known]]]
    return result.reshape(len(x), -1)
