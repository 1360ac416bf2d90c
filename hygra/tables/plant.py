"""A plant's readings files and lab files."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np

from hygra import status
from hygra.config import InputConfig, LineConfig
from hygra.errors import HygraError
from hygra.records import CONTEXT, Floats, Reading
from hygra.tables.lab import lab_samples, read_lab
from hygra.tables.names import key, listed, quoted
from hygra.tables.reader import read_table
from hygra.tables.table import Table
from hygra.tables.when import times_of

__all__ = ["lab_samples", "read_lab", "read_readings"]

_RUNNING = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "y", "on", "running", "run"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "n", "off", "stopped", "stop"), False),
    "": None,
}
_CHUNK_ROWS = 4096


def read_readings(path: Path, line: LineConfig, zone: tzinfo) -> Iterator[list[Reading]]:
    """A list for each row of the file: Product, Lot and Running where given, then every input.

    The whole file is checked before the first row is returned.
    """
    table = read_table(path)
    times = times_of(table, zone)
    context = [(signal, _context(table, signal)) for signal in CONTEXT if table.find(signal)]
    inputs = [(given.name, _values(table, line, given)) for given in line.inputs]
    return _rows(line.name, times, context, inputs)


def _rows(
    line: str, times: Any, context: list[tuple[str, list[Any]]], inputs: list[tuple[str, Floats]]
) -> Iterator[list[Reading]]:
    for start in range(0, len(times), _CHUNK_ROWS):
        part = slice(start, start + _CHUNK_ROWS)
        at = times[part].tolist()
        columns = [_readings(line, signal, at, values[part]) for signal, values in inputs]
        rows = list(map(list, zip(*columns, strict=True)))
        for signal, values in reversed(context):
            for row, time, value in zip(rows, at, values[part], strict=True):
                if value is not None:
                    row.insert(0, Reading(line, signal, time, value))
        yield from rows


def _readings(line: str, signal: str, times: list[int], values: Floats) -> list[Reading]:
    each = values.tolist() if values.ndim == 1 else values
    readings = [Reading(line, signal, time, value) for time, value in zip(times, each, strict=True)]
    for index in np.flatnonzero(np.isnan(values).reshape(len(values), -1).any(axis=1)).tolist():
        readings[index] = Reading(
            line, signal, times[index], None, status.BAD_NO_DATA, "The file has no value"
        )
    return readings


def _context(table: Table, signal: str) -> list[Any]:
    """None where the cell is blank, which leaves the signal as it was."""
    cells = table.texts(signal)
    if signal != "Running":
        return [cell or None for cell in cells]
    for cell in dict.fromkeys(cells):
        if cell.casefold() not in _RUNNING:
            raise table.fault(cells.index(cell), table.column(signal), f"{quoted(cell)} is not true or false")
    return [_RUNNING[cell.casefold()] for cell in cells]


def _values(table: Table, line: LineConfig, given: InputConfig) -> Floats:
    if not given.points:
        return table.numbers(table.find(f"{line.name}.{given.name}") or given.name)
    if table.find(f"{given.name}[0]"):
        columns = [f"{given.name}[{point}]" for point in range(given.points)]
        if table.find(f"{given.name}[{given.points}]"):
            raise HygraError(
                f"{table.name}: {given.name} has more than the plant file's {given.points} points"
            )
    else:
        names = [signal.name for signal in line.inputs] + [sensor.name for sensor in line.soft_sensors]
        taken = {key(name) for name in (*names, *CONTEXT, "time", "date", "line")}
        columns = [column for column in table.numeric_columns() if key(column.partition("[")[0]) not in taken]
        if len(columns) != given.points:
            raise HygraError(
                f"{table.name}: the spectrum {given.name} has {given.points} points, but {len(columns)} numeric "
                f"columns are left for it ({listed(columns, 4)}); name its columns {given.name}[0] to "
                f"{given.name}[{given.points - 1}]"
            )
    return np.column_stack([table.numbers(column) for column in columns])
