"""Column headings: when two mean the same, and the unit that one carries."""

import re
import unicodedata

_SYNONYMS = {
    "wateractivity": "aw",
    "timestamp": "time",
    "datetime": "time",
    "date/time": "time",
    "dateandtime": "time",
}
_WITH_UNIT = re.compile(r"(.*\S) ?(?:\(([^()]*)\)|\[(?!\d+\])([^\[\]]*)\]|(?<=[ _,])(%|°[CF]))|(.*\w)(%)")
_UNIT = re.compile(
    r"[(\[].*[)\]]|%.*|.*%|°.*|deg ?[cf]?|[cfk]|[mkµ]?g|t|[mcnµ]?m|m?[lsav]|h|min|[kmh]?pa|m?bar|psi|rpm|"
    r"k?hz|k?w|ppm|pct|percent|fraction|units?|utc|a\.u\.|[^\d/]{1,8}/[^\d/]{1,6}[23]?|m3/h|[dmy]{2,4}[-/.].*|hh:mm.*",
    re.IGNORECASE,
)


def key(name: str) -> str:
    """The same for `Water activity`, `a_w` and `AW`."""
    plain = re.sub(r"[\s_]|(?<=[^\W\d])-", "", unicodedata.normalize("NFKC", name).casefold())
    return _SYNONYMS.get(plain, plain)


def split_unit(heading: str) -> tuple[str, str]:
    """`Moisture (%)` gives `Moisture` and `%`. The index in `Spectrum[3]` is no unit."""
    if len(heading) > 200 or not (match := _WITH_UNIT.fullmatch(heading)):
        return heading, ""
    name, unit = (part for part in match.groups() if part is not None)
    return name.rstrip(" _,") or heading, unit.strip()


def quantity(heading: str) -> str:
    """The same for `Moisture (lab)` and `moisture [%]`."""
    return key(split_unit(heading)[0])


def degrees_differ(unit: str, other: str) -> bool:
    """Whether one is Celsius and the other Fahrenheit."""
    return {re.sub("°|deg", "", key(each)) for each in (unit, other)} == {"c", "f"}


def is_unit(cell: str) -> bool:
    return len(cell) < 40 and cell.casefold() != "n/a" and bool(_UNIT.fullmatch(cell))


def listed(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")
