"""The operators of a where-clause (Part 4, 7.7.3), on plain values. None is the standard's NULL."""

import operator
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final, NamedTuple

from asyncua import ua


class Operator(NamedTuple):
    apply: Callable[..., Any]
    fewest: int
    most: int


def plain(variant: ua.Variant) -> Any:
    value = variant.Value
    if isinstance(value, ua.LocalizedText):
        return value.Text or ""
    if isinstance(value, ua.QualifiedName):
        return value.Name
    return value.value if isinstance(value, ua.StatusCode) else value


def _converted(value: Any, other: Any) -> Any:
    """Text as the kind of value that it is compared with. ValueError if it does not spell one."""
    if not isinstance(value, str):
        return value
    if isinstance(other, bool):
        return bool(["false", "true", "0", "1"].index(value.lower()) % 2)
    return float(value) if isinstance(other, int | float) else value


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], bool | None]:
    def apply(left: Any, right: Any) -> bool | None:
        if left is None or right is None:
            return None
        if isinstance(left, ua.NodeId) != isinstance(right, ua.NodeId):
            left, right = (x.to_string() if isinstance(x, ua.NodeId) else x for x in (left, right))
        try:
            return bool(compare(_converted(left, right), _converted(right, left)))
        except (TypeError, ValueError, AttributeError):
            return False

    return apply


_equals, _at_least, _at_most = map(_comparison, (operator.eq, operator.ge, operator.le))


def _not(value: Any) -> bool | None:
    return not value if isinstance(value, bool) else None


def _and(left: Any, right: Any) -> bool | None:
    if left is False or right is False:
        return False
    return True if left is True and right is True else None


def _or(left: Any, right: Any) -> bool | None:
    return _not(_and(_not(left), _not(right)))


def _in_list(value: Any, *choices: Any) -> bool | None:
    return None if value is None else any(_equals(value, choice) for choice in choices)


def _bitwise(combine: Callable[[int, int], int]) -> Callable[[Any, Any], int | None]:
    return lambda a, b: combine(a, b) if isinstance(a, int) and isinstance(b, int) else None


def _like(text: Any, pattern: Any) -> bool | None:
    if text is None or pattern is None:
        return None
    if not (isinstance(text, str) and isinstance(pattern, str)):
        return False
    return _like_expression(pattern).fullmatch(text) is not None


@lru_cache(maxsize=256)
def _like_expression(pattern: str) -> re.Pattern[str]:
    """Each part between two % takes its first match for good, so no pattern takes exponential time."""
    parts = [""]
    for token in re.findall(r"\\.|\[\^?(?:\\.|[^\]\\])+\]|.", pattern, re.DOTALL):
        if token == "%":
            parts.append("")
        elif token[0] == "[" and len(token) > 1:
            parts[-1] += _one_of(token[1:-1])
        else:
            parts[-1] += "." if token == "_" else re.escape(token[-1])
    first, *rest = parts
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else ""), re.DOTALL)


def _one_of(listed: str) -> str:
    negated = listed[0] == "^" and len(listed) > 1
    spans = re.findall(r"\\?(.)(?:-\\?(.))?", listed[negated:], re.DOTALL)
    ranges = (sorted((low, high or low)) for low, high in spans)
    return "[" + "^" * negated + "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges) + "]"


OPERATORS: Final = {
    ua.FilterOperator.Equals: Operator(_equals, 2, 2),
    ua.FilterOperator.IsNull: Operator(lambda value: value is None or value == ua.NodeId(), 1, 1),
    ua.FilterOperator.GreaterThan: Operator(_comparison(operator.gt), 2, 2),
    ua.FilterOperator.LessThan: Operator(_comparison(operator.lt), 2, 2),
    ua.FilterOperator.GreaterThanOrEqual: Operator(_at_least, 2, 2),
    ua.FilterOperator.LessThanOrEqual: Operator(_at_most, 2, 2),
    ua.FilterOperator.Like: Operator(_like, 2, 2),
    ua.FilterOperator.Not: Operator(_not, 1, 1),
    ua.FilterOperator.Between: Operator(lambda x, a, b: _and(_at_least(x, a), _at_most(x, b)), 3, 3),
    ua.FilterOperator.InList: Operator(_in_list, 2, sys.maxsize),
    ua.FilterOperator.And: Operator(_and, 2, 2),
    ua.FilterOperator.Or: Operator(_or, 2, 2),
    ua.FilterOperator.BitwiseAnd: Operator(_bitwise(operator.and_), 2, 2),
    ua.FilterOperator.BitwiseOr: Operator(_bitwise(operator.or_), 2, 2),
    # The selector puts the event's type and supertypes before the one operand.
    ua.FilterOperator.OfType: Operator(lambda lineage, type_id: type_id in lineage, 1, 1),
}
