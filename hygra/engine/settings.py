"""Puts each edit of the plant file into the audit trail."""

from collections.abc import Iterator
from typing import Any

from hygra.config import PlantConfig
from hygra.records import PLANT, AuditEntry, Json, Outcome, Time
from hygra.users import local_user


def note_settings(plant: PlantConfig, before: Json, now: Time, out: Outcome) -> None:
    after = dict(_flatten("", plant.model_dump(mode="json", by_alias=True, exclude_unset=True)))
    if after != before:
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        changes = {key: {"from": before.get(key), "to": after.get(key)} for key in keys}
        out.audit.append(AuditEntry(now, local_user().name, "change-settings", PLANT, changes))
        out.states["settings"] = after


def _flatten(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) and "name" in item for item in value):
        for table in value:
            yield from _flatten(f"{place}[{table['name']}]", table)
    elif isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flatten(f"{place}.{key}" if place else key, item)
    else:
        yield place, value
