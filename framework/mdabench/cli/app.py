"""The `mdabench` program."""

import atexit
import gc
import io
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand

from mdabench.cli import analyses, prediction, runs, terminal, tools
from mdabench.exceptions import IS_COMMAND_LINE, MdabenchError, describe_error

COMMANDS: dict[str, Callable[..., None]] = {
    "run": runs.run_benchmark,
    "leaderboard": runs.print_leaderboard,
    "suite": runs.run_suite,
    "audit": analyses.audit_directory,
    "compare": runs.compare_predictors,
    "export": runs.export_splits,
    "ensemble": analyses.build_ensembles,
    "swap": analyses.swap_similarities,
    "analyze": analyses.analyze_run,
    "cases": prediction.run_case_study,
    "report": runs.write_report,
    "predict": prediction.predict_candidates,
    "diseases": prediction.search_diseases,
    "reproduce": runs.reproduce_paper,
    "plugins": tools.list_plugins,
    "new": tools.create_plugin,
    "check": tools.check_predictor,
    "data list": tools.list_data_files,
    "data fetch": tools.fetch_data_files,
    "cache info": tools.print_cache_info,
    "cache clear": tools.clear_cache,
}
GROUPS = {"data": "List or download the real data.", "cache": "Show or clear the cache of results."}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option that takes one value, of which the parser keeps the last."""
        parameters = self.make_parser(ctx).parse_args(list(args))[2]
        for parameter, count in Counter(parameters).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                raise MdabenchError(f"{parameter.opts[0]} takes one value; got it {count} times.")
        return super().parse_args(ctx, args)


def _print_version(requested: bool) -> None:
    if requested:
        print(f"mdabench {version('mdabench')}")
        raise typer.Exit


def _declare_options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None: ...


def build_app(paths: Iterable[str] = COMMANDS) -> typer.Typer:
    """Build the program with the commands at `paths`, which are keys of `COMMANDS`."""
    # Plain help: rich would double the start-up time, and read [key=value] as markup.
    app = typer.Typer(
        help="Score miRNA-disease association predictors alike, on real data, without leaks.",
        callback=_declare_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    groups = {name: typer.Typer(help=text) for name, text in GROUPS.items()}
    for name, group in groups.items():
        app.add_typer(group, name=name, no_args_is_help=True)
    for path in paths:
        parent, _, name = path.rpartition(" ")
        groups.get(parent, app).command(name, cls=_Command)(COMMANDS[path])
    return app


def main() -> None:
    # The workers use the cores; idle BLAS threads here would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collections during the imports are a tenth of a short command, and free nothing.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # After freeing a block this large, glibc reuses the memory of smaller ones. It would otherwise
    # return each temporary array to the system, and page faults would be a third of the scoring.
    bytes(30 * 2**20)
    # A redirected stream on Windows has a legacy code page, which lacks characters of the tables.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    IS_COMMAND_LINE.set(True)
    logger = logging.getLogger("mdabench")
    logger.addHandler(terminal.MessageHandler())
    logger.setLevel(logging.INFO)
    # Typer builds the validators of every command that it is given, whichever one runs.
    paths = COMMANDS.keys() & sys.argv[1:2] or COMMANDS
    try:
        build_app(paths)(prog_name="mdabench")
    except (MdabenchError, OSError, MemoryError) as error:
        terminal.print_message(f"Error: {describe_error(error)}")
        sys.exit(2)
