"""The `name[key=value,...]` notation, and typed parameters set from it."""

import dataclasses
import itertools
import math
import re
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from mdabench.exceptions import MdabenchError, build_unknown_name_error

_SPEC = re.compile(r"(?P<name>.+?)\s*\[(?P<settings>(?:[^\[\]]|\[[^\[\]]*\])*)\]", re.DOTALL)
# A comma separates settings only where a key follows, so a value may be "Lymphoma, B-Cell".
# A value may have settings in brackets of its own.
_SEPARATOR = re.compile(r",(?=\s*[\w-]+\s*=)(?![^\[]*\])")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `name[a=1,b=2]` into the name and its settings, still as text."""
    match = _SPEC.fullmatch(spec.strip())
    if match is None:
        if spec.count("[") != spec.count("]"):
            raise MdabenchError(f"'{spec}' has an unclosed bracket. Write NAME[key=value,...].")
        return spec.strip(), {}
    settings: dict[str, str] = {}
    for item in filter(str.strip, _SEPARATOR.split(match["settings"])):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not equals:
            raise MdabenchError(f"'{item}' in '{spec}' has no value. Write NAME[key=value,...].")
        if key in settings:
            raise MdabenchError(f"'{spec}' sets {key} twice.")
        settings[key] = value
    return match["name"], settings


def expand_grid(settings: Mapping[str, str]) -> list[dict[str, str]]:
    """Return every combination of the values that `|` separates."""
    choices = [[value.strip() for value in values.split("|")] for values in settings.values()]
    return [dict(zip(settings, values, strict=True)) for values in itertools.product(*choices)]


def get_parameters(item: object) -> dict[str, Any]:
    """Return the parameters of a predictor, dataset or protocol: its dataclass fields."""
    if not dataclasses.is_dataclass(item):
        return {}
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}


def format_spec(item: Any) -> str:
    """Return the name of `item`, with each parameter that differs from its default."""
    values = get_parameters(item)
    if not values or "name" in values:
        return str(item.name)
    changed = [
        f"{field.name}={values[field.name]}"
        for field in dataclasses.fields(item)
        if field.repr and repr(values[field.name]) != repr(_get_default(field))
    ]
    return f"{item.name}[{','.join(changed)}]" if changed else str(item.name)


def apply_settings[T](item: T, settings: Mapping[str, str]) -> T:
    """Return a copy of a dataclass instance with `settings` converted to its fields' types."""
    if not settings:
        return item
    owner = getattr(item, "name", type(item).__name__)
    current = get_parameters(item)
    types_by_key = _get_field_types(item)
    values = {}
    for key, text in settings.items():
        if key not in current:
            remedy = f"'{owner}' takes {', '.join(current) or 'no parameters'}."
            raise build_unknown_name_error("parameter", key, current, remedy)
        try:
            values[key] = _parse_value(text, types_by_key[key])
        except ValueError as error:
            raise MdabenchError(f"{owner}: {key} must be {error}; got '{text}'.") from None
    try:
        return dataclasses.replace(item, **values)  # type: ignore[type-var]
    except ValueError as error:
        raise MdabenchError(f"{owner}: {error}") from None


def require(condition: bool, item: Any, rule: str) -> None:
    """Validate parameters, in the `__post_init__` of a predictor, dataset or protocol.

    Args:
        condition: Whether the parameters are valid.
        item: The object that has the parameters.
        rule: The condition as text, such as "0 < alpha < 1".

    Raises:
        MdabenchError: If `condition` is false. The message gives `rule` and the values.
    """
    if condition:
        return
    values = get_parameters(item)
    values = {key: values[key] for key in re.findall(r"\w+", rule) if key in values} or values
    received = ", ".join(f"{key}={value}" for key, value in values.items())
    subject = " and ".join(values) or "the parameters"
    raise MdabenchError(f"{item.name}: {subject} must satisfy {rule}; got {received}.")


def _get_default(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _get_field_types(item: object) -> dict[str, Any]:
    try:
        return typing.get_type_hints(type(item))
    except NameError:  # annotations that exist only for the type checker
        return {key: type(value) for key, value in get_parameters(item).items()}


def _parse_value(text: str, kind: Any) -> Any:
    options = typing.get_args(kind)
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        if type(None) in options and text.lower() == "none":
            return None
        for option in options[1:]:
            if typing.get_origin(option) is Literal and text.lower() in typing.get_args(option):
                return text.lower()
        if options[:2] == (int, float):
            number = _parse_number(text, float)
            return int(number) if number.is_integer() else number
        return _parse_value(text, options[0])
    if typing.get_origin(kind) is Literal:
        return _parse_choice(text, {str(option).lower(): option for option in options})
    if kind is bool:
        return _parse_choice(text, _BOOLEANS)
    if kind in (int, float):
        return _parse_number(text, kind)
    return Path(text) if kind is Path else text


def _parse_choice(text: str, options: Mapping[str, Any]) -> Any:
    if text.lower() not in options:
        raise ValueError("one of " + ", ".join(options))
    return options[text.lower()]


def _parse_number(text: str, kind: type) -> Any:
    expected = "a whole number" if kind is int else "a finite number"
    try:
        value = float(text)
    except ValueError:
        raise ValueError(expected) from None
    if not math.isfinite(value) or (kind is int and not value.is_integer()):
        raise ValueError(expected)
    return kind(value)


def split_source(source: Any) -> tuple[Any, dict[str, str]]:
    """Split `PATH[key=value]` into the path and its options, unless a file has that name."""
    if not isinstance(source, str | Path) or Path(source).expanduser().exists():
        return source, {}
    return parse_spec(str(source))


def as_list(items: object) -> list[Any]:
    """Return a single item, such as a string, as a list; or the items of an iterable."""
    if isinstance(items, str | type) or not isinstance(items, Iterable):
        return [items]
    return list(items)
