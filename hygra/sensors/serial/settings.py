"""The keys of a `serial` source."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from hygra.sensors.adapter import Period
from hygra.sensors.feed import Point
from hygra.sensors.serial.port import Handshake, PortLink

_PRESETS: dict[str, dict[str, Any]] = {
    "rotronic": {"baud": 19200, "request": "{F99RDD}\r", "encoding": "latin-1"},
    "sartorius": {"framing": "8O1"},
    "mt-sics": {"request": "SI\r\n"},
    "vaisala": {"baud": 4800, "framing": "7E1", "request": "SEND\r"},
}

Text = Annotated[str, Field(min_length=1, max_length=100)]


class SerialLink(PortLink):
    preset: Literal["rotronic", "sartorius", "mt-sics", "vaisala"] | None = None
    handshake: Handshake = "none"
    encoding: Literal["utf-8", "latin-1", "cp437"] = "utf-8"
    terminator: Text | None = None
    """Default: CR, LF or both."""
    gap_s: Period = 0.5
    """A longer pause within a line cuts it short."""
    quiet_s: Period | None = None
    """A silence this long after opening shows that the next byte starts a line."""
    request: str = Field(default="", max_length=200)
    period_s: Period = 1
    timeout_s: Period = 2
    separator: Text | None = None
    fields: int | None = Field(default=None, ge=1)
    decimal: Literal[".", ","] = "."
    errors: re.Pattern[str] | None = None
    ignore: re.Pattern[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return _PRESETS.get(str(given.get("preset")), {}) | given


class SerialPoint(Point):
    field: int | None = Field(default=None, ge=1, le=100_000)
    pattern: re.Pattern[str] | None = None
    label: str | None = None
    unit: Text | None = None
