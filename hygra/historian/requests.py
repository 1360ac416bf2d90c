"""The queue through which a command hands its action to the running server."""

import json
import threading
import time
from pathlib import Path
from typing import Any, Self

from hygra.historian.database import explained, open_for_writing
from hygra.records import Json

FILE_NAME = "requests.sqlite"
EXPIRY_S = 3600
"""A request that no server took in this time is dropped, so it cannot surprise anyone days later."""

_SCHEMA = """
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, made REAL NOT NULL, body TEXT NOT NULL,
                       taken INTEGER NOT NULL DEFAULT 0, answer TEXT) STRICT
"""


class Requests:
    """It has a file of its own, so a command never holds up the record's writer."""

    def __init__(self, data_dir: Path) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = data_dir / FILE_NAME
        self._guard = threading.Lock()
        self._db = open_for_writing(self._path, _SCHEMA)
        self._run("PRAGMA synchronous = NORMAL")  # the server calls from its event loop
        self._run("PRAGMA secure_delete = ON")  # a request may carry a password's hash

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def submit(self, body: Json) -> int:
        self._run("DELETE FROM requests WHERE made < ?", time.time() - 24 * EXPIRY_S)
        query = "INSERT INTO requests (made, body) VALUES (?, ?) RETURNING id"
        return int(self._run(query, time.time(), json.dumps(body))[0][0])

    def answer_to(self, number: int) -> Json | None:
        """The answer, once only. None while there is none."""
        for (answer,) in self._run("SELECT answer FROM requests WHERE id = ? AND answer IS NOT NULL", number):
            self._run("DELETE FROM requests WHERE id = ?", number)
            return dict(json.loads(answer))
        return None

    def withdraw(self, number: int) -> bool:
        """True if the server had not taken it, and now never will."""
        return bool(self._run("DELETE FROM requests WHERE id = ? AND NOT taken RETURNING id", number))

    def take(self) -> list[tuple[int, Json]]:
        """The waiting requests, oldest first. Each is given out once."""
        waiting, oldest = "NOT taken AND made > ?", time.time() - EXPIRY_S
        if not self._run(f"SELECT 1 FROM requests WHERE {waiting} LIMIT 1", oldest):
            return []
        taken = self._run(f"UPDATE requests SET taken = 1 WHERE {waiting} RETURNING id, body", oldest)
        return [(number, json.loads(body)) for number, body in sorted(taken)]

    def answer(self, number: int, body: Json) -> None:
        self._run(
            "UPDATE requests SET body = '', answer = ? WHERE id = ?", json.dumps(body, default=str), number
        )

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._guard, explained(self._path):
            return self._db.execute(query, values).fetchall()
