"""One date and time, in the spellings that plants use."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, TypeAlias

Order: TypeAlias = Literal["day", "month"]
"""Which comes first in 01/02/2024."""

CLOCK = re.compile(
    r"(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)? ?([+-]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:\d\d)|\d{8}(?:$|T\d{4})")
_COUNT = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d+)?", re.IGNORECASE)
_NUMERIC = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\.?")
_NAMED = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_SERIAL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet's times have no zone)
_SERIAL_DAYS = (32_874, 73_051)  # the years 1990 to 2099
_UNIX_SECONDS = (631_152_000, 4_102_444_800)


def read_moment(cell: str, order: Order | None) -> datetime:
    """Naive unless the text gives its offset. Raises ValueError."""
    if _ISO.match(cell):
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            pass  # such as "2024-01-31 01:00 PM"
    if _COUNT.fullmatch(cell):
        return _from_count(float(cell.replace(",", ".")))
    day, clock = _split(cell)
    moment = datetime.combine(_read_day(day, order), _read_clock(clock) if clock else time())
    return moment + timedelta(days=1) if clock.startswith("24:") else moment


def orders_of(cell: str) -> set[Order]:
    """The orders that the cell's date may be in. Empty where it makes no difference."""
    match = _NUMERIC.match(_WEEKDAY.sub("", cell))
    if not match or int(match[1]) == int(match[3]):
        return set()
    if int(match[3]) > 12:
        return {"month"}
    return {"day"} if int(match[1]) > 12 or match[2] == "." else {"day", "month"}


def _split(cell: str) -> tuple[str, str]:
    if (colon := cell.find(":")) < 0:
        return cell, ""
    day = cell[:colon].rstrip("0123456789")
    return day.rstrip(" ,Tt"), cell[len(day) :]


@lru_cache(maxsize=4096)
def _read_day(text: str, order: Order | None) -> date:
    text = _WEEKDAY.sub("", text)
    if match := _NUMERIC.fullmatch(text):
        first, _, second, year = match.groups()
        if len(year) == 2 and match[2] == "-":
            raise ValueError(text)  # 24-03-01 may start with the year
        century = 0 if len(year) == 4 else 2000 if year < "70" else 1900
        day, month = (second, first) if order == "month" else (first, second)
        return date(int(year) + century, int(month), int(day))
    words = " ".join(re.split(r"[-/., ]+", text))
    for layout in _NAMED:
        try:
            return datetime.strptime(words, layout).date()  # noqa: DTZ007
        except ValueError:
            continue
    raise ValueError(text)


@lru_cache(maxsize=100_000)
def _read_clock(text: str) -> time:
    if not (match := CLOCK.match(text)):
        raise ValueError(text)
    hours, minutes, seconds, fraction, half, utc, offset = match.groups("")
    hour = int(hours)
    if half:
        if hour > 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if half in "pP" else 0)
    elif hour == 24 and minutes == "00" and not int(seconds or 0):
        hour = 0
    return time.fromisoformat(f"{hour:02}:{minutes}:{seconds or '00'}{fraction}{offset or (utc and 'Z')}")


def _from_count(count: float) -> datetime:
    """A spreadsheet's day number, or Unix time in s, ms, µs or ns. Their ranges do not overlap."""
    if _SERIAL_DAYS[0] <= count < _SERIAL_DAYS[1]:
        seconds = count * 86_400
        # Saved with five or six decimals, a day number misses its second by up to 0.43 s.
        exact = abs(seconds - round(seconds, 3)) < 1e-5 and count != round(count, 6)
        return _SERIAL_EPOCH + timedelta(seconds=round(seconds, 3 if exact else 0))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= count / per_second < _UNIX_SECONDS[1]:
            return datetime.fromtimestamp(count / per_second, UTC)
    raise ValueError(count)


def has_time_of_day(cell: str) -> bool:
    """For a cell that `read_moment` accepts."""
    return ":" in cell or bool(re.fullmatch(r"\d{5}[.,]\d*[1-9]\d*|\d{9,}.*|\d{8}T.*|.*\de\+?\d+", cell))
