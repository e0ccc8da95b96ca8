"""Errors that the user can correct: one message, with a remedy, and no traceback."""

import os
from collections.abc import Iterable
from contextvars import ContextVar

lazy from rapidfuzz import fuzz, process, utils

#: Set by the command line, so that messages name its options instead of Python parameters.
IS_COMMAND_LINE = ContextVar("IS_COMMAND_LINE", default=False)
_IRREGULAR_OPTIONS = {"plugins": "--plugin", "predictors": "-p", "features": "--feature"}


class MdabenchError(Exception):
    """An invalid name, parameter or file. The command line exits with status 2."""


class InputUnavailable(MdabenchError):
    """A missing input of the dataset. A predictor that raises it is `skipped`, not `failed`."""


def format_option(parameter: str) -> str:
    """Return the caller's spelling of a Python parameter: `jobs`, or `--jobs` in a command."""
    if not IS_COMMAND_LINE.get():
        return f"`{parameter}`"
    return _IRREGULAR_OPTIONS.get(parameter, f"--{parameter.replace('_', '-')}")


def find_similar_names(name: str, choices: Iterable[str], limit: int = 3) -> list[str]:
    """Return up to `limit` of `choices` that are spelled almost like `name`."""
    matches = process.extract(
        name,
        list(choices),
        scorer=fuzz.ratio,
        processor=utils.default_process,
        limit=limit,
        score_cutoff=65,
    )
    return [match for match, _, _ in matches]


def build_unknown_name_error(
    kind: str, name: str, choices: Iterable[str], remedy: str = ""
) -> MdabenchError:
    """Return the error for a `name` that is not among `choices`, with spelling suggestions."""
    choices = list(choices)
    parts = [f"Unknown {kind} '{name}'."]
    if similar := find_similar_names(name, choices):
        parts.append("Did you mean " + " or ".join(f"'{match}'" for match in similar) + "?")
    parts.append(remedy or f"Choose from: {', '.join(choices) or 'none'}.")
    return MdabenchError(" ".join(parts))


def describe_error(error: Exception) -> str:
    """Return the cause of an error that is not a fault of mdabench, in words."""
    if isinstance(error, MemoryError):
        return (
            f"Out of memory in the main process. {f'{error}. ' * bool(str(error))}Use fewer "
            f"predictors or a lower {format_option('jobs')}; finished fits are in the cache."
        )
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) + (f": '{error.filename}'." if error.filename else ".")
    return str(error)
