"""Arguments and output that the commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

PlantFile = Annotated[Path, typer.Argument(metavar="PLANT", help="The plant file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
LineName = Annotated[str | None, typer.Option("--line", metavar="NAME", help="Default: the first line.")]


def show(result: object, text: str, *, as_json: bool) -> None:
    print(json.dumps(result, indent=2, default=str, allow_nan=False) if as_json else text)
