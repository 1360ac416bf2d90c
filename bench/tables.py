"""CPU time to read simulated tables, beside pandas on the same files: python -m bench.tables"""

import io
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from hygra.config import LineConfig
from hygra.tables import read_bytes
from hygra.tables.plant import read_readings

ZONE = ZoneInfo("Europe/Berlin")
ROWS = 1_000_000


def cpu_s(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def read(data: bytes) -> None:
    table = read_bytes(data, "simulated")
    for column in table.numeric_columns():
        table.numbers(column)
    if table.find("time"):
        table.times("time", ZONE)


def compare(
    label: str, frame: pd.DataFrame, sep: str = ",", decimal: str = ".", dates: str = "%F %T"
) -> bytes:
    data = frame.to_csv(index=False, sep=sep, decimal=decimal, date_format=dates).encode()

    def with_pandas() -> None:
        loaded = pd.read_csv(io.BytesIO(data), sep=sep, decimal=decimal)
        if "time" in loaded:
            pd.to_datetime(loaded["time"], format=dates.replace("%F %T", "ISO8601")).dt.tz_localize(ZONE)

    ours, theirs = cpu_s(lambda: read(data)), cpu_s(with_pandas)
    print(f"{label}: {ours:.2f} s, {ours / theirs:.1f} times pandas told the format")
    return data


def main() -> None:
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(8, 1, (ROWS, 2)).round(3), columns=["Moisture", "Temperature"])
    log.insert(0, "time", pd.date_range("2024-01-10", periods=ROWS, freq="s"))
    data = compare("1,000,000 rows", log)
    compare("the same, in German spelling", log, ";", ",", "%d.%m.%Y %H:%M:%S")
    compare("1,000 rows of 700 columns", pd.DataFrame(rng.random((1000, 700)).round(6)).add_prefix("w"))
    inputs = [{"name": name, "range": [0, 30]} for name in log.columns[1:]]
    line = LineConfig.model_validate({"name": "Line1", "input": inputs})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "readings.csv")).write_bytes(data)
        seconds = cpu_s(lambda: deque(read_readings(path, line, ZONE), maxlen=0))
    print(f"read_readings: {ROWS / seconds:,.0f} rows a second")


if __name__ == "__main__":
    main()
