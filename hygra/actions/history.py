"""Loading past readings from another historian's export."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hygra.actions.base import Label, LineAction
from hygra.config import LineConfig, PlantConfig
from hygra.engine import Engine
from hygra.errors import HygraError
from hygra.historian import History
from hygra.line import Line
from hygra.records import CONTEXT, Change, Json, Outcome, Reading, Time, User

ROWS_AT_ONCE = 20_000


class ImportReadings(LineAction):
    """Records past readings, which move no live value. One whose time is on record already is skipped."""

    file: Label
    readings: list[tuple[str, Time, float | list[float] | None, int]]
    """Signal, time, value and status."""
    context: list[tuple[str, Time, str | bool | None]]

    def details(self, result: Json) -> Json:
        return {"file": self.file, **result}

    async def run(self, engine: Engine, user: User, out: Outcome) -> Json:
        self.find_line(engine)
        await engine.committed()
        out.late, out.late_changes = await asyncio.to_thread(self._unrecorded, engine.history)
        engine.lab.recount()
        return {"added": len(out.late), "skipped": len(self.readings) - len(out.late)}

    def _unrecorded(self, history: History) -> tuple[list[Reading], list[Change]]:
        times = [reading[1] for reading in self.readings] + [change[1] for change in self.context]
        span = min(times), max(times) + 1
        signals = {signal for signal, *_ in self.readings}
        known = {signal: set(history.series(self.line, signal, *span).times.tolist()) for signal in signals}
        readings = [
            Reading(self.line, signal, time, np.array(value) if isinstance(value, list) else value, status)
            for signal, time, value, status in self.readings
            if time not in known[signal]
        ]
        recorded = {(change.name, change.time) for change in history.changes(self.line, *span)}
        return readings, [Change(self.line, *each) for each in self.context if each[:2] not in recorded]


def import_history(plant: PlantConfig, path: Path, line: str | None) -> Json:
    from hygra.actions.handover import session
    from hygra.tables.plant import read_readings

    config, totals = plant.line(line), Counter(added=0, skipped=0)
    rows = sorted(read_readings(path, config, plant.server.timezone), key=lambda row: row[0].time)
    if not rows:
        raise HygraError(f"{path}: there are no readings in it")
    with session(plant) as run:
        for readings, context in _judged(config, rows):
            totals.update(
                run(ImportReadings(line=config.name, file=path.name, readings=readings, context=context))
            )
    return dict(totals)


def _judged(config: LineConfig, rows: list[list[Reading]]) -> Iterator[tuple[list[Any], list[Any]]]:
    """The readings, in portions, with the statuses that the live logic would have given them."""
    line = Line(config.model_copy(update={"soft_sensors": []}), rows[0][0].time)
    line.start(rows[0][0].time, Outcome())
    remaining = iter(rows)
    width = sum(signal.points or 1 for signal in config.inputs)
    while portion := list(islice(remaining, max(ROWS_AT_ONCE // width, 1))):
        out = Outcome()
        for row in portion:
            line.process(row, row[0].time, out)
        yield (
            [(r.signal, r.time, _plain(r.value), r.status) for r in out.readings + out.late],
            [(c.name, c.time, c.value) for c in out.changes if c.name in (*CONTEXT, "Purging")],
        )


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist() if value is not None and np.isfinite(value).all() else None
