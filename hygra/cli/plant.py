"""hygra init, check and serve."""

import os
import signal
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from hygra.cli.common import AsJson, PlantFile, show
from hygra.errors import HygraError

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], as_json: AsJson = False) -> None:
    """Write a commented plant file to start from."""
    path = folder / "plant.toml"
    if path.exists():
        raise HygraError(f"{path}: there is a plant file already")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes((files("hygra.config") / "plant.toml").read_bytes())
    show({"plant": path}, f"Wrote {path}. Edit it, then run: hygra check {path}", as_json=as_json)


@app.command()
def check(plant: PlantFile, as_json: AsJson = False) -> None:
    """Validate a plant file and its models."""
    from hygra import app
    from hygra.config import load_plant

    findings = app.check(load_plant(plant))
    show({"valid": True, "models": findings}, "\n".join([*findings, f"{plant} is valid"]), as_json=as_json)


@app.command()
def serve(plant: PlantFile) -> None:
    """Run the server, until SIGTERM or Ctrl-C."""
    prepare_to_serve()
    from hygra import app
    from hygra.config import load_plant

    app.serve(load_plant(plant), lambda line: print(line, flush=True))


def prepare_to_serve() -> None:
    """Comes before the heavy imports. Until the server takes the signals over, they end start-up cleanly."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # one prediction is too small to share out
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
