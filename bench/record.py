"""What the record costs: CPU per reading, delay to the event loop, bytes on disk, and reading a month.

python bench/record.py [write] [month]
"""

import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC
from pathlib import Path
from unittest import mock

import numpy as np

from hygra.config import LineConfig
from hygra.historian import export, writer
from hygra.historian.database import FILE_NAME
from hygra.historian.reader import Reader
from hygra.historian.record import Record
from hygra.historian.verify import verify
from hygra.records import SECOND, Estimate, Outcome, Reading
from hygra.tables.text import write_csv

T0 = 1_750_000_000 * SECOND
DAY = 86_400
MONTH = 30 * DAY


def outcome(lines, times, values):
    return Outcome(
        readings=[Reading(line, "Moisture", t, x) for line, t, x in zip(lines, times, values, strict=False)],
        estimates=[
            Estimate(line, "Aw", t, x / 17, x / 18, x / 16, 0, x / 99, True)
            for line, t, x in zip(lines, times, values, strict=False)
        ],
    )


def paced(lines, rate, seconds, append):
    """Feeds 100 batches a second. Returns µs of CPU per reading in all threads, and how late each wake was."""
    size, names = rate // 100, [f"Line{i}" for i in range(lines)]
    names, values, late = (
        names * (size // lines + 2),
        np.random.default_rng(0).normal(9, 1, size).tolist(),
        [],
    )
    began, others, own = time.perf_counter(), time.process_time() - time.thread_time(), 0.0
    for step in range(seconds * 100):
        due = began + step / 100
        time.sleep(max(0, due - time.perf_counter()))
        late.append(time.perf_counter() - due)
        first = step * size % lines
        made = outcome(names[first : first + size], range(T0 + step * 10**7, 2**62), values)
        before = time.perf_counter()
        append(made)
        own += time.perf_counter() - before
    others = time.process_time() - time.thread_time() - others
    return own / rate / seconds * 1e6, others / rate / seconds * 1e6, np.array(late) * 1e3


def write(folder):
    print(
        "lines  readings/s  µs: append  writer  total  row per reading   ms late: p99 p99.9  idle p99 p99.9"
    )
    for lines, rate, seconds in ((1, 100, 20), (100, 1000, 70), (500, 10_000, 30)):
        with Record(folder / str(lines), serving=True) as record:
            own, others, late = paced(lines, rate, seconds, record.append)
        idle = paced(lines, rate, 10, lambda _: None)[2]
        tails = "{:12.2f} {:5.2f} {:9.2f} {:5.2f}".format(
            *np.percentile(late, [99, 99.9]), *np.percentile(idle, [99, 99.9])
        )
        plain = row_per_reading(folder / f"plain{lines}", lines, rate)
        print(
            f"{lines:5} {rate:11,} {own:11.1f} {others:7.1f} {own + others:6.1f} {plain:16.1f}   {tails}",
            flush=True,
        )


def row_per_reading(path, lines, rate):
    """The usual design, for scale: an indexed row per value, committed as often, in µs of CPU per reading."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE r (signal, time, value, lower, upper, status, PRIMARY KEY (signal, time)) WITHOUT ROWID"
        )
        began = time.process_time()
        for start in range(0, 20 * rate, rate // 2):
            rows = [
                (i % lines * 2 + k, T0 + i, 0.1, 0.2, 0.3, 0)
                for i in range(start, start + rate // 2)
                for k in (0, 1)
            ]
            with db:
                db.executemany("INSERT INTO r VALUES (?, ?, ?, ?, ?, ?)", rows)
        return (time.process_time() - began) / (20 * rate) * 1e6


def fill_month(folder):
    """The last hour has a commit for each reading, as a server's would.

    Before that each volume comes as one commit. That leaves the same blocks, and saves 2.6 million syncs.
    """
    values, size = np.random.default_rng(0).normal(9, 1, MONTH), writer.VOLUME_COMMITS

    def commit(start, end):
        times = range(T0 + start * SECOND, T0 + end * SECOND, SECOND)
        record.append(outcome(["Line1"] * (end - start), times, values[start:end].tolist()))
        record.commit().result()

    with Record(folder, serving=True) as record:
        with mock.patch.object(writer, "VOLUME_COMMITS", 1):
            for start in range(0, MONTH - 3600, size):
                commit(start, min(start + size, MONTH - 3600))
        for start in range(MONTH - 3600, MONTH):
            commit(start, start + 1)
        return sum(path.stat().st_size for path in folder.glob(f"{FILE_NAME}*"))


def best(work, repeats=3):
    """Seconds of CPU."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def month(folder):
    print(f"bytes on disk per reading with its prediction: {fill_month(folder / 'month') / MONTH:.1f}")
    end, line = (
        T0 + MONTH * SECOND,
        LineConfig(
            name="Line1", input=[{"name": "Moisture", "range": (0, 30)}], soft_sensor=[{"name": "Aw"}]
        ),
    )
    day = end - DAY * SECOND, end
    with Reader(folder / "month") as reader, Path(os.devnull).open("w") as nowhere:

        def export_day():
            rows = export.readings(reader, line, *day, UTC)
            write_csv(nowhere, next(rows), rows)

        for name, work in {
            "the last reading before a time": lambda: reader.series(
                "Line1", "Aw", 0, day[0], limit=1, reverse=True
            ),
            "a raw day": lambda: reader.series("Line1", "Aw", *day),
            "a raw month": lambda: reader.series("Line1", "Aw", T0, end),
            "a month by the hour": lambda: reader.buckets("Line1", "Aw", T0, end, 3600 * SECOND),
            "a month by 2 s": lambda: reader.buckets("Line1", "Aw", T0, end, 2 * SECOND),
            "a month by the second": lambda: reader.buckets("Line1", "Aw", T0, end, SECOND),
            "a day as CSV": export_day,
            "verifying the month": lambda: verify(folder / "month"),
        }.items():
            print(f"{name}: {best(work) * 1e3:.1f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["write", "month"]:
            {"write": write, "month": month}[part](Path(scratch))
