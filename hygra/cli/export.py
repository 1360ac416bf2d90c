"""hygra export."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from hygra.cli.common import AsJson, PlantFile, show

app = typer.Typer()


@app.command()
def export(
    plant: PlantFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("export"),
    as_json: AsJson = False,
) -> None:
    """Write the plant's NodeSet2 files and a CSV tag list, for a SCADA project."""
    from hygra.config import load_plant
    from hygra.nodeset import TYPES_XML
    from hygra.nodeset.export import TAG_COLUMNS, tags, write_nodeset
    from hygra.nodeset.space import PlantSpace
    from hygra.tables.text import write_csv

    space = PlantSpace(load_plant(plant))
    paths = {"types": out / TYPES_XML.name, "nodeset": out / "plant.NodeSet2.xml", "tags": out / "tags.csv"}
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(TYPES_XML, paths["types"])
    with paths["nodeset"].open("w", encoding="utf-8") as stream:
        write_nodeset(stream, space)
    with paths["tags"].open("w", encoding="utf-8-sig", newline="") as stream:
        write_csv(stream, TAG_COLUMNS, tags(space))
    show(paths, "\n".join(map(str, paths.values())), as_json=as_json)
