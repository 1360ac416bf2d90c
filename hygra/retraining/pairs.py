"""Lab results beside the recorded readings that they belong to."""

from collections.abc import Iterable, Sequence

from hygra.config import LineConfig, SoftSensorConfig
from hygra.historian import History
from hygra.line.pairing import Pair, Unpaired, pair, window
from hygra.records import LabSample


def results(entries: Iterable[LabSample]) -> list[LabSample]:
    """Each sample's last entry, in order of sampling, without those that still await a result."""
    latest = {entry.key: entry for entry in entries}
    return sorted((entry for entry in latest.values() if entry.value is not None), key=lambda s: s.time)


def fetch_pair(
    history: History,
    line: LineConfig,
    sensor: SoftSensorConfig,
    sample: LabSample,
    inputs: Sequence[str] | None,
) -> Pair | Unpaired:
    start, end = window(line, sensor, sample.time, hindsight=True)
    signals = [*(signal.name for signal in line.inputs), sensor.name]
    series = {signal: history.series(line.name, signal, start, end) for signal in signals}
    return pair(line, sensor, sample, series, history.changes(line.name, start, end), inputs)


def fetch_pairs(
    history: History, line: LineConfig, sensor: SoftSensorConfig, inputs: Sequence[str] | None
) -> list[tuple[LabSample, Pair | Unpaired]]:
    samples = results(history.samples(line.name, sensor.name))
    return [(sample, fetch_pair(history, line, sensor, sample, inputs)) for sample in samples]


def serves(product: str, pairing: Pair) -> bool:
    """Whether a pair is one for this product's model."""
    return not product or pairing.product == product
