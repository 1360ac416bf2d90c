import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from hygra.models.metrics import measure


@pytest.mark.parametrize("seed", range(5))
def test_they_agree_with_scikit_learn_and_scipy(seed):
    rng = np.random.default_rng(seed)
    y = rng.uniform(1, 9, 50)
    p = 0.9 * y + rng.uniform(0, 1, 50)
    m, fit = measure(y, p), stats.linregress(p, y)
    assert (m.mae, m.rmse) == pytest.approx(
        (metrics.mean_absolute_error(y, p), metrics.root_mean_squared_error(y, p))
    )
    assert (m.r2, m.worst) == pytest.approx((metrics.r2_score(y, p), metrics.max_error(y, p)))
    assert m.mape == pytest.approx(100 * metrics.mean_absolute_percentage_error(y, p))
    assert (m.slope, m.slope_error) == pytest.approx((fit.slope, fit.stderr))
    assert m.mse == pytest.approx(m.bias**2 + m.sep**2 * 49 / 50)


def test_by_hand():
    m = measure([2, 4, np.nan], [4, 2, 1], [1, 1, 0], [5, 3, 2])
    assert (m.count, m.bias, m.coverage, m.width) == (2, 0, 0.5, 3)
    assert (m.bias_factor, m.accuracy_factor, m.mrpr, m.sep_percent) == pytest.approx((1, 2, -25, 200 / 3))
    assert measure([1], [0.75]).bias == 0.25


@pytest.mark.parametrize(("y", "p"), [([], []), ([0], [1]), ([0, 0, 0], [0, 0, 0]), ([-1, 1, 0], [2, 2, 2])])
def test_what_is_not_defined_is_none(y, p):
    m = measure(y, p)
    assert (m.mape, m.slope, m.bias_factor) == (None, None, None)
    json.dumps(m, allow_nan=False)
