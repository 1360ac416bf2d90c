"""The Western Electric and Nelson run rules. Each reads "so many of the last so many points"."""

from collections.abc import Callable, Iterable
from typing import Final, NamedTuple


class Rule(NamedTuple):
    text: str
    needed: int
    window: int
    side: Callable[[float, float, float], int]
    """Of a point in sigmas, its step and the step before: +1 or -1 if the point counts, else 0."""
    directed: bool = True
    """Whether the side that fires the rule tells which way the process moved."""


def _beyond(sigmas: float) -> Callable[[float, float, float], int]:
    return lambda z, _step, _before: (z > sigmas) - (z < -sigmas)


RULES: Final = {
    "2-of-3": Rule("2 of 3 points beyond 2 sigma", 2, 3, _beyond(2)),
    "4-of-5": Rule("4 of 5 points beyond 1 sigma", 4, 5, _beyond(1)),
    "8-one-side": Rule("8 points in a row on one side", 8, 8, _beyond(0)),
    "9-one-side": Rule("9 points in a row on one side", 9, 9, _beyond(0)),
    "6-trending": Rule("6 points in a row rising or falling", 5, 5, lambda _z, s, _b: (s > 0) - (s < 0)),
    "14-alternating": Rule("14 points in a row alternating", 12, 12, lambda _z, s, b: s * b < 0, False),
    "15-hugging": Rule("15 points in a row within 1 sigma", 15, 15, lambda z, _s, _b: abs(z) < 1, False),
    "8-avoiding": Rule("8 points in a row beyond 1 sigma", 8, 8, lambda z, _s, _b: abs(z) > 1, False),
}
SETS: Final = {
    "western-electric": ("2-of-3", "4-of-5", "8-one-side"),
    "nelson": tuple(name for name in RULES if name != "8-one-side"),
}


class Runs:
    """Follows a series, holding for each rule one bit per recent point and side."""

    def __init__(self, names: Iterable[str]) -> None:
        chosen = {rule for name in names for rule in SETS.get(name, (name,))}
        self._tallies = [(rule, [0, 0]) for name, rule in RULES.items() if name in chosen]
        self._last = self._step = float("nan")

    def add(self, z: float) -> list[tuple[int, str]]:
        """The side and text of each rule that this point completes."""
        step, broken = z - self._last, []
        for rule, bits in self._tallies:
            side, window = rule.side(z, step, self._step), (1 << rule.window) - 1
            bits[0] = (bits[0] << 1 | (side > 0)) & window
            bits[1] = (bits[1] << 1 | (side < 0)) & window
            if side and bits[side < 0].bit_count() >= rule.needed:
                broken.append((side if rule.directed else 1 if z >= 0 else -1, rule.text))
        self._last, self._step = z, step
        return broken
