"""The scikit-learn face of Hygra's own regressors."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hygra.models.steps import Step, chain, linear, spread, standardise
from hygra.records import Floats


class StepRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor whose fitted state is `step_`, the very arithmetic that a model file holds."""

    step_: Step

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.step_(validate_data(self, X, dtype=float, reset=False))[:, 0]

    def _samples(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        inputs, target = validate_data(self, X, y, dtype=float, y_numeric=True)
        return inputs, target.astype(float)

    def _fit_standardised(self, X: ArrayLike, y: ArrayLike, solve: Callable[[Floats, Floats], Step]) -> Self:
        self.step_ = on_standard_scale(*self._samples(X, y), solve)
        return self


def on_standard_scale(x: Floats, y: Floats, solve: Callable[[Floats, Floats], Step]) -> Step:
    """Gives `solve` inputs and a target of mean 0 and deviation 1, and undoes that in its result."""
    scale, deviation = standardise(x), spread(y)
    return chain(scale, solve(scale(x), (y - y.mean()) / deviation), linear(np.array(deviation), y.mean()))
