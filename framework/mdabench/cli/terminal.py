"""Results go to standard output, and messages to standard error."""

import contextlib
import logging
import sys
from collections.abc import Iterator

lazy from rich.console import Console

from mdabench.exceptions import MdabenchError
lazy from mdabench.api.saving import SaveError
lazy from mdabench.escaping import escape_control_characters
lazy from mdabench.tables import Table


def print_table(table: Table, format: str = "table") -> None:
    if format == "table" and sys.stdout.isatty():
        Console().print(table)
    else:
        print(table.render(format))


def print_message(message: str) -> None:

    print("\n".join(map(escape_control_characters, message.split("\n"))), file=sys.stderr)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


@contextlib.contextmanager
def print_unsaved_results(format: str) -> Iterator[None]:
    """Print the leaderboard of a run that finished but could not be saved."""
    try:
        yield
    except MdabenchError as error:
        if isinstance(error, SaveError):
            print_table(error.run.leaderboard, format)
        raise
