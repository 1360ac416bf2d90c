"""Looking up the journal, and the sealed volumes that it becomes."""

import sqlite3
from collections.abc import Iterator

from hygra.historian.database import read_head
from hygra.historian.entries import Seal, select
from hygra.historian.rows import Block
from hygra.records import FOREVER, Time

_BETWEEN = "AND kind = 'seal' AND json_extract(body, '$.volume') BETWEEN ? AND ?"  # as the index has it


def journal(db: sqlite3.Connection) -> list[Block]:
    return [Block(*row) for row in db.execute("SELECT signal, first, last, data FROM journal ORDER BY id")]


def blocks(db: sqlite3.Connection, seal: Seal) -> Iterator[Block]:
    query = "SELECT signal, first, last, data FROM blocks WHERE id BETWEEN ? AND ? ORDER BY id"
    return map(Block._make, db.execute(query, (seal.first_block, seal.last_block)))


def seals(db: sqlite3.Connection, start: int, end: int = FOREVER) -> list[Seal]:
    """Of the volumes numbered [start, end)."""
    return select(db, Seal, _BETWEEN, start, end - 1)


def older_than(db: sqlite3.Connection, time: Time, end: int) -> list[Seal]:
    """The volumes before number `end` that are still here, and whose readings all precede `time`."""
    held = "EXISTS (SELECT 1 FROM blocks WHERE id = json_extract(body, '$.first_block'))"
    return select(db, Seal, f"{_BETWEEN} AND json_extract(body, '$.last') < ? AND {held}", 0, end - 1, time)


def next_block(db: sqlite3.Connection) -> int:
    """Block numbers are never used twice, though retention deletes blocks."""
    sealed = [seal.last_block for seal in seals(db, read_head(db).volume - 1)]
    return int(max([*sealed, db.execute("SELECT max(id) FROM blocks").fetchone()[0] or 0])) + 1


def horizon(db: sqlite3.Connection) -> Time:
    """Retention has deleted nothing from this time on."""
    (last,) = db.execute(
        "SELECT max(time) FROM entries WHERE (kind, line, name) = ('pruning', '', '')"
    ).fetchone()
    return -FOREVER if last is None else int(last) + 1
