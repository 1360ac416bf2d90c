"""Useless models are not called skilful, and good ones are."""

import numpy as np
import pandas as pd

from tests.models.made_up import fit


def logged(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(time=pd.date_range("2026-01-01", periods=len(frame), freq="10s", tz="UTC"))


def skilful(frame, **options):
    return fit(frame, "y", model="linear", lags=False, **options).model.skilful


def walks(seed):
    return np.random.default_rng(seed).normal(size=(2, 200)).cumsum(axis=1)


def test_signals_that_only_drift_alike_are_seldom_skilful():
    assert sum(skilful(logged(x=x, y=y), time="time") for x, y in map(walks, range(40))) <= 3


def test_a_true_relation_under_drift_is_skilful():
    for x, drift in map(walks, range(10)):
        assert skilful(logged(x=x, y=x / x.std() + 0.3 * drift / drift.std()), time="time")


def test_one_long_drying_run_is_skilful():
    moisture = np.linspace(12, 5, 100)
    y = np.log(moisture) + np.random.default_rng(0).normal(0, 0.005, 100)
    assert skilful(logged(x=moisture, y=y), time="time")


def test_replicates_are_no_further_evidence():
    def noise(seed):
        rng = np.random.default_rng(seed)
        x, y = np.tile(rng.normal(size=(2, 10)), 10)
        return pd.DataFrame({"x": x, "y": y + rng.normal(0, 0.01, 100)})

    assert sum(skilful(noise(seed)) for seed in range(60)) <= 1


def test_nor_are_short_series_that_drift_alike():
    assert sum(skilful(logged(x=x[:30], y=y[:30]), time="time") for x, y in map(walks, range(30))) <= 3
