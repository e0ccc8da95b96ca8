"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mdabench.exceptions import MdabenchError


class FormatName(StrEnum):
    table = "table"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


DatasetName = Annotated[
    str,
    Argument(
        metavar="DATASET", help="A name, as in 'demo[mirnas=300]', or the path of your table."
    ),
]
RunDirectory = Annotated[Path, Argument(metavar="DIR", help="A directory written by `run --out`.")]
Predictors = Annotated[
    list[str] | None,
    Option(
        "--predictor",
        "-p",
        metavar="NAME[k=v,...]",
        help="A predictor; repeatable. 'a|b' gives one for each value, * is a wildcard, "
        "@neural is a group, and LABEL=NAME sets its label.",
    ),
]
Scores = Annotated[
    list[str] | None,
    Option("--scores", metavar="NAME=PATH", help="A score file or directory; repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A one-file plugin, .py or .toml; repeatable."),
]
Test = Annotated[Path | None, Option("--test", metavar="FILE", help="Your held-out pairs.")]
Labels = Annotated[
    str | None, Option("--labels", metavar="NAME", help="The label set, if not the default one.")
]
Protocol = Annotated[
    str | None,
    Option(
        "--protocol",
        metavar="NAME[k=v,...]",
        help="holdout, kfold, loocv, new-disease or new-mirna. Default: holdout, else kfold.",
    ),
]
MirnaSimilarity = Annotated[
    str | None,
    Option("--mirna-similarity", metavar="NAME", help="A name or a file. Default: the dataset's."),
]
Metric = Annotated[
    str | None,
    Option("--metric", metavar="NAME", help="The metric that ranks and compares, such as auroc."),
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Workers. Default: all cores.")
]
Timeout = Annotated[
    str | None, Option("--timeout", metavar="10m", help="The limit for one fit. Default: none.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run the fits on a Dask cluster.")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="For splits and stochastic predictors.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")]
Out = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Save the results in this directory.")
]
Format = Annotated[FormatName, Option("--format", case_sensitive=False, help="How to print it.")]


def parse_named_paths(items: list[str] | None, option: str = "--scores") -> dict[str, str]:
    """Parse NAME=PATH items. The name and the options after the path may hold "="."""
    named: dict[str, str] = {}
    for item in items or ():
        signs = [index for index, character in enumerate(item) if character == "=" and index]
        signs.sort(key=lambda index: not _is_existing_path(item[index + 1 :]))
        name, path = (item[: signs[0]].strip(), item[signs[0] + 1 :]) if signs else ("", "")
        if not name or not path:
            raise MdabenchError(f"{option} takes NAME=PATH; got '{item}'.")
        if named.setdefault(name, path) != path:
            raise MdabenchError(
                f"Two files of {option} are called '{name}'. Give each its own name."
            )
    return named


def _is_existing_path(spec: str) -> bool:
    return any(path and Path(path).expanduser().exists() for path in (spec, spec.partition("[")[0]))
