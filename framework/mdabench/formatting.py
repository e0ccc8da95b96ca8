"""Numbers, counts and lists as text for tables and messages."""

import math
from collections.abc import Sequence


def quote_text(text: str) -> str:
    """Return a user's `text` quoted and shortened, with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], limit: int = 8) -> str:
    """Return the first `limit` of `items`, followed by the number of the others."""
    remainder = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + remainder


def format_number(value: float | None, pattern: str = ".3f") -> str:
    """Return `value` in the format `pattern`, never as negative zero; empty if it is missing."""
    if value is None or math.isnan(value):
        return ""
    text = format(value, pattern)
    return text if text.strip("-0.%") else format(abs(value), pattern)


def format_interval(low: float | None, high: float | None, pattern: str = ".3f") -> str:
    """Return "[low, high]"; empty if `low` is missing."""
    start = format_number(low, pattern)
    return start and f"[{start}, {format_number(high, pattern)}]"


def format_p_value(p: float) -> str:
    """Return `p` with three decimals; empty if it is NaN."""
    return "<0.001" if p < 0.001 else format_number(p)
