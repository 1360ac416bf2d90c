"""Writes tasks for bench/models_score.py on which the method was not developed.

python -m bench.models_tasks FOLDER

Five are simulated, and one is scikit-learn's diabetes data. The last 30 % of each table is its test rows.
The column `best` of FOLDER/tasks.csv, the stock model's test RMSE, is left to be filled in.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.datasets import load_diabetes


def isotherm(rng, batches, rows):
    """Oswin's isotherm, which Hygra does not fit, with an offset per batch and noise on both meters."""
    batch = np.repeat(np.arange(batches), rows)
    aw = np.clip(rng.uniform(0.3, 0.75, batches)[batch] + rng.normal(0, 0.06, len(batch)), 0.1, 0.9)
    celsius = rng.uniform(20, 45, len(batch))
    dry = (0.11 - 0.0006 * celsius) * (aw / (1 - aw)) ** 0.4 * rng.normal(1, 0.03, batches)[batch]
    moisture = 100 * dry / (1 + dry) + rng.normal(0, 0.1, len(batch))
    aw += rng.normal(0, 0.008, len(batch))
    return pd.DataFrame({"batch": batch, "Moisture": moisture, "Temperature": celsius, "aw": aw})


def dryer(rng, rows=1200):
    """Dead times, first-order lags, a product of two inputs, an idle input and an unmeasured drift."""

    def slow(values, pole, delay=0):
        return lfilter([0] * delay + [1 - pole], [1, -pole], values, axis=0)

    feed, heat, belt, idle = 4 * slow(rng.normal(size=(rows, 4)), 0.9).T
    wet, dried = slow(feed, 0.7, 6), slow(np.tanh(heat), 0.85, 2)
    outlet = 8 + wet - 1.5 * dried + 0.4 * slow(belt, 0.5, 3) + 0.3 * wet * dried
    outlet += 2 * slow(rng.normal(size=rows), 0.99) + rng.normal(0, 0.1, rows)
    time = pd.date_range("2026-01-01", periods=rows, freq="30s", tz="UTC")
    return pd.DataFrame(
        {"time": time, "feed": feed, "heat": heat, "belt": belt, "idle": idle, "outlet": outlet}
    )


def spectra(rng, rows=150, points=120):
    """Four constituents of three bands each, with gain, offset and tilt from scatter."""
    place = np.linspace(0, 1, points)
    centres, widths = rng.uniform(0, 1, (4, 3, 1)), rng.uniform(0.04, 0.15, (4, 3, 1))
    shares = rng.dirichlet([8, 4, 3, 2], rows)
    x = shares @ np.exp(-(((place - centres) / widths) ** 2)).sum(axis=1)
    gain, offset, tilt = rng.normal((1, 0.5, 0), (0.15, 0.1, 0.05), (rows, 3)).T[:, :, None]
    x = gain * x + offset + tilt * place + rng.normal(0, 0.002, x.shape)
    frame = pd.DataFrame(x, columns=[f"nir_{k}" for k in range(points)])
    return frame.assign(protein=100 * shares[:, 1] + rng.normal(0, 0.3, rows))


def recipe(rng, rows=200):
    """Friedman's first function of five inputs, beside three idle ones."""
    frame = pd.DataFrame(rng.random((rows, 8)), columns=list("abcdefgh"))
    y = frame.eval("10 * sin(3.1416 * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e")
    return frame.assign(texture=y + rng.normal(0, 1, rows))


if __name__ == "__main__":
    root, rng = Path(sys.argv[1]), np.random.default_rng(1)
    tasks = [
        ("isotherm_batches", "aw", "--group batch", isotherm(rng, 30, 6)),
        ("isotherm_few", "aw", "", isotherm(rng, 40, 1).drop(columns="batch")),
        ("lagged_dryer", "outlet", "--time time", dryer(rng)),
        ("scatter", "protein", "", spectra(rng)),
        ("friedman", "texture", "", recipe(rng)),
        ("diabetes", "target", "", load_diabetes(as_frame=True, scaled=False).frame),
    ]
    for name, _, _, table in tasks:
        (root / name).mkdir(parents=True, exist_ok=True)
        cut = round(0.7 * len(table))
        table[:cut].to_csv(root / name / "train.csv", index=False)
        table[cut:].to_csv(root / name / "test.csv", index=False)
    index = pd.DataFrame([task[:3] for task in tasks], columns=["task", "target", "options"])
    index.to_csv(root / "tasks.csv", index=False)
