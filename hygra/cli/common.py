"""Arguments and output that the commands share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

PlantFile = Annotated[Path, typer.Argument(metavar="PLANT", help="The plant file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
LineName = Annotated[str | None, typer.Option("--line", metavar="NAME", help="Default: the first line.")]
SensorName = Annotated[
    str | None, typer.Option("--sensor", metavar="NAME", help="Default: the line's first.")
]


def show(result: object, text: str, *, as_json: bool) -> None:
    print(json.dumps(result, indent=2, default=str, allow_nan=False) if as_json else text)


def columns(rows: Iterable[Mapping[str, object]], keys: Sequence[str]) -> str:
    """Rows as a table of aligned text, under their keys."""
    cells = [list(keys), *([_cell(row.get(key)) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
