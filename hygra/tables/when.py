"""The time column of a readings file or a lab file."""

from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from hygra.tables.dates import has_time_of_day
from hygra.tables.names import quoted
from hygra.tables.table import Table


def times_of(table: Table, zone: tzinfo) -> NDArray[np.int64]:
    """A date alone is refused: read as midnight, it would be matched with the wrong product."""
    column = table.find("time") or table.find("date") or table.column("time")
    times = table.times(column, zone)
    cells = table.texts(column)
    if cells and not any(map(has_time_of_day, cells)):
        raise table.fault(0, column, f"{quoted(cells[0])} has no time of day; write it like 2024-01-31 14:30")
    return times
