"""The time column of a readings file or a lab file."""

from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from hygra.tables.dates import has_time_of_day
from hygra.tables.names import quoted
from hygra.tables.table import Table


def times_of(table: Table, zone: tzinfo, *, each: bool) -> NDArray[np.int64]:
    """A date alone is refused: read as midnight, it would be matched with the wrong product.

    Unless `each` row must have its time of day, some may leave it out, as exports do at midnight.
    """
    column = table.find("time") or table.find("date") or table.column("time")
    times = table.times(column, zone)
    cells = table.texts(column)
    if not any(map(has_time_of_day, cells)) or (each and not all(cell[:5].isdigit() for cell in cells)):
        for index, cell in enumerate(cells):
            if not has_time_of_day(cell):
                cause = f"{quoted(cell)} has no time of day; write it like 2024-01-31 14:30"
                raise table.fault(index, column, cause)
    return times
