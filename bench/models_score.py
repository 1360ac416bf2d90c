"""Accuracy and coverage of `auto` on a folder of tasks, against each task's stock scikit-learn figure.

python -m bench.models_score FOLDER

FOLDER/tasks.csv has the columns task, target, options ("--group COL", "--time COL" or blank) and best (the
test RMSE to beat). FOLDER/<task>/ holds train.csv and test.csv.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hygra import api


def score(task, folder):
    words = task.options.split()
    options = {flag.removeprefix("--"): column for flag, column in zip(words[::2], words[1::2], strict=True)}
    start = time.process_time()
    model = api.train(folder / "train.csv", task.target, **options).model
    cpu_s = time.process_time() - start
    truth, found = pd.read_csv(folder / "test.csv")[task.target], api.predict(model, folder / "test.csv")
    rmse = np.sqrt(np.mean((found.prediction - truth) ** 2))
    return {
        "task": task.task,
        "rmse": rmse,
        "ratio": rmse / task.best,
        "coverage": truth.between(found.lower, found.upper).mean(),
        "width": (found.upper - found.lower).mean() / rmse,
        "in_domain": found.in_domain.mean(),
        "cpu_s": cpu_s,
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    tasks = pd.read_csv(root / "tasks.csv", keep_default_na=False)
    table = pd.DataFrame(score(task, root / task.task) for task in tasks.itertuples())
    print(table.to_string(index=False, float_format="{:.3g}".format))
    ratio, width = np.exp(np.log(table[["ratio", "width"]]).mean())
    print(f"ratio {ratio:.4f}, coverage {table.coverage.mean():.3f}, width {width:.1f} RMSE")
