"""A signal's EngineeringUnits and EURange (Part 8, 5.6)."""

import math
from typing import Final

from asyncua import ua

from hygra.config.line import InputConfig, SoftSensorConfig

UNECE_URI: Final = "http://www.opcfoundation.org/UA/units/un/cefact"

# UNECE Recommendation 20: common code, name, and the ways in which a plant file may write the unit.
_UNITS = [
    ("C62", "one", "", "1", "aw"),
    ("P1", "percent", "%", "%RH", "% RH", "%wb", "% wb", "%db", "% db"),
    ("59", "part per million", "ppm"),
    ("CEL", "degree Celsius", "°C", "degC", "C"),
    ("FAH", "degree Fahrenheit", "°F", "degF", "F"),
    ("KEL", "kelvin", "K"),
    ("PAL", "pascal", "Pa"),
    ("KPA", "kilopascal", "kPa"),
    ("BAR", "bar [unit of pressure]", "bar"),
    ("MBR", "millibar", "mbar"),
    ("SEC", "second [unit of time]", "s"),
    ("MIN", "minute [unit of time]", "min"),
    ("HUR", "hour", "h"),
    ("MMT", "millimetre", "mm"),
    ("MTR", "metre", "m"),
    ("MTS", "metre per second", "m/s"),
    ("2X", "metre per minute", "m/min"),
    ("GRM", "gram", "g"),
    ("KGM", "kilogram", "kg"),
    ("E93", "kilogram per hour", "kg/h"),
    ("E18", "tonne per hour", "t/h"),
    ("KMQ", "kilogram per cubic metre", "kg/m³", "kg/m3"),
    ("GL", "gram per litre", "g/l", "g/L"),
    ("MQH", "cubic metre per hour", "m³/h", "m3/h"),
    ("M46", "revolution per minute", "r/min", "rpm"),
    ("HTZ", "hertz", "Hz"),
    ("4K", "milliampere", "mA"),
    ("AMP", "ampere", "A"),
    ("VLT", "volt", "V"),
    ("KWT", "kilowatt", "kW"),
]
UNITS: Final = {symbol: (code, name) for code, name, *symbols in _UNITS for symbol in symbols}


def engineering_units(symbol: str) -> ua.EUInformation:
    """A unit that UNITS lacks keeps its symbol, with the UnitId -1."""
    code, name = UNITS.get(symbol, ("", symbol))
    return ua.EUInformation(
        NamespaceUri=UNECE_URI,
        UnitId=int.from_bytes(code.encode()) or -1,
        DisplayName=ua.LocalizedText(symbol or "1"),
        Description=ua.LocalizedText(name),
    )


def eu_range(signal: InputConfig | SoftSensorConfig) -> tuple[float, float]:
    """NaN stands for a limit that is not known."""
    if signal.range:
        return signal.range
    if signal.name.casefold() in ("aw", "water activity") or signal.unit == "aw":
        return 0.0, 1.0
    return (0.0, 100.0) if signal.unit.startswith("%") else (math.nan, math.nan)
