"""From a table to a validated model."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from hygra.models import samples as reading
from hygra.models.applying import predict_table
from hygra.models.domain import fit_domain
from hygra.models.gpr import GPRegressor
from hygra.models.intervals import calibrate
from hygra.models.model import Model, Prediction
from hygra.models.predictor import Formula, Lookup
from hygra.models.results import Candidate, RowNote, Training
from hygra.models.roles import Roles, settle
from hygra.models.validation import Recipe, cross_validate, made_safe, rms, scheme, split
from hygra.records import Basis
from hygra.tables import Table

__all__ = ["predict_table", "train"]


def train(
    table: Table,
    target: str,
    *,
    inputs: Sequence[str] | None = None,
    model: str = "auto",
    time: str | None = None,
    group: str | None = None,
    bounds: tuple[float, float] | None = None,
    rising: str | None = None,
    moisture: str | None = None,
    temperature: str | None = None,
    basis: Basis | None = None,
    lags: bool = True,
    curve: bool = False,
    budget_s: float = 30,
    seed: int = 0,
    progress: Callable[[float, str], None] | None = None,
) -> Training:
    notes: list[str] = []
    row_notes: list[RowNote] = []
    roles = settle(
        table,
        Roles(
            target=target,
            inputs=tuple(inputs or ()),
            time=time,
            group=group,
            bounds=bounds,
            rising=rising,
            moisture=moisture,
            temperature=temperature,
            basis=basis,
        ),
        notes,
    )
    s = reading.drop_impossible_inputs(reading.read_samples(table, roles, notes), row_notes)
    s = reading.drop_impossible_targets(s, row_notes)
    reading.check_enough(s, table.name, row_notes)
    notes += [f"{n} rows dropped: {why}." for why, n in Counter(r.reason for r in row_notes).items()]
    recipe = Recipe("gpr", "gpr", lambda s: GPRegressor("rbf").fit(s.x, s.y, s.groups, s.times_s).step_, 0)
    folds = split(s, seed)
    with threadpool_limits(1):
        tried = cross_validate(recipe, s, folds)
        domain = fit_domain(
            s.x, [f.test for f in folds], tight=s.columns_of(roles.rising), spectrum=s.spectrum
        )
        formula = Formula(made_safe(recipe.fit(s), s), domain, *calibrate(tried.predicted, s.y))
        predictor = Lookup.of(formula, s.x) if s.width <= 2 else formula
    errors, half = s.y - tried.predicted, np.interp(tried.predicted, formula.levels, formula.half_widths)
    figures = {
        "rmse": rms(errors),
        "mae": np.abs(errors).mean().item(),
        "rows": len(s),
        "coverage": (np.abs(errors) <= half).mean().item(),
    }
    fitted = Model(
        target=roles.target,
        family="gpr",
        columns=roles.inputs,
        ranges=tuple(zip(s.x.min(0).tolist(), s.x.max(0).tolist(), strict=True)),
        bounds=roles.bounds,
        rising=roles.rising,
        moisture=roles.moisture,
        temperature=roles.temperature,
        basis=roles.basis,
        skilful=bool(1 - rms(errors) ** 2 / s.y.var() > max(0.05, 3 / len(s))),
        validation=figures,
        data_digest=table.digest,
        predictor=predictor,
    )
    held = Prediction(tried.predicted, tried.predicted - half, tried.predicted + half, np.ones(len(s), bool))
    candidates = [Candidate("gpr", "gpr", tried.predicted, rms(errors), tried.seconds, 1.0)]
    return Training(
        fitted, table.name, notes, scheme(s), s.rows, s.x, s.y, held, candidates, None, row_notes, None
    )
