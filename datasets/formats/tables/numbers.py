"""Numbers with a decimal point or comma, and with or without grouped thousands."""

import math
import re

from ...errors import InputError

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?:[1-9][0-9]{{0,2}}(?:[{group} '\u2019\xa0\u202f][0-9]{{3}})+(?:[{mark}][0-9]*)?"
        rf"|(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT})"  # With an exponent there is no thousands mark.
    )
    for mark, group in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """The value of a text under each decimal mark with which it is a number."""
    text = text.strip().replace("\u2212", "-")
    return {
        mark: float(re.sub(rf"[^0-9eE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in _WRITTEN_WITH.items()
        if pattern.fullmatch(text)
    }


def parse_number(text: str, where: str, decimal_mark: str | None = ".") -> float:
    """A finite number. One such as 1.234 or 1,234 is refused unless its mark is `decimal_mark`."""
    by_mark = readings(text)
    values = set(by_mark.values())
    if len(values) > 1:
        if decimal_mark is None or decimal_mark not in text:
            low, high = sorted(values, key=abs)
            decimal = f"{low:g}" + "0" * bool(re.search(r"\.[0-9]{3}$", f"{low:g}"))
            raise InputError(f"{where}: '{text}' can mean {low:g} or {high:g}; write {decimal} or {high:g}")
        values = {by_mark[decimal_mark]}
    if not values or not math.isfinite(value := values.pop()):
        raise InputError(f"{where}: " + (f"'{text}' is not a finite number" if text.strip() else "the value is empty"))
    return value
