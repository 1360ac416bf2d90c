"""The rows of an xlsx workbook."""

import io
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from hygra.errors import HygraError
from hygra.tables.layout import Row


def workbook_rows(data: bytes) -> Iterator[Row]:
    try:
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0)
    except CalamineError as error:
        raise HygraError(f"not a readable xlsx workbook: {error}") from None
    for number, cells in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield (
            number,
            [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in cells],
        )
