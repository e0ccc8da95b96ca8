"""`reproduce`: a paper's published figures beside recomputed ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import pandas as pd

from mdabench.exceptions import MdabenchError, format_option
from mdabench.filesystem import write_text_atomically
from mdabench.formatting import format_number
from mdabench.progress import logger
from mdabench.registry import Plugins, Registry, as_registry
lazy from mdabench.api.runs import run
lazy from mdabench.runs.run import Run
lazy from mdabench.tables import Column, Table, TableGroup

NOT_COMPUTED = "Not computed"
_COLUMNS = ["section", "figure", "published", "ours", "difference", "low", "high", "note"]


class Reproduction(ABC):
    """The base class of papers, for `reproduce`.

    Attributes:
        name: The name for `reproduce`.
        citation: The paper.
        description: One line for `mdabench plugins`.
    """

    name: str
    citation: str = ""
    description: str = ""

    @abstractmethod
    def recompute(self, sheet: Worksheet) -> None:
        """Run the paper's experiments in its own settings, and enter each figure in `sheet`."""


@dataclass
class Worksheet:
    """The object with which a `Reproduction` makes its runs and records its figures.

    Attributes:
        full: Whether the user asked for nothing to be sampled or skipped.
        registry: The loaded plugins.
        options: The user's plugins, jobs, timeout, scheduler and cache, for `run` and `swap`.
        prefix: The start of each saved run's path; None if nothing is saved.
        sections: The notes of each section, by title.
        figures: A record for each call of `compare`.
        gaps: The figures that were not computed, by reason.
        runs: The result of each call of `run`.
    """

    full: bool
    registry: Registry
    options: dict[str, Any]
    prefix: Path | None = None
    sections: dict[str, list[str]] = field(default_factory=dict)
    figures: list[dict[str, Any]] = field(default_factory=list)
    gaps: dict[str, list[str]] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)

    def run(self, name: str, dataset: Any, predictors: Iterable[str], **settings: Any) -> Run:
        """Call `mdabench.run` with the user's options, and save it as `name` if requested."""
        out = self.prefix and self.prefix.with_name(f"{self.prefix.name}-{name}")
        result = run(dataset, predictors, out=out, overwrite=True, **self.options, **settings)
        self.runs.append(result)
        for record in result.rows.values():
            if not record.has_scores:
                reason = f"{record.status}: {record.reason}"
                self.cannot(f"{record.label} in the run '{name}'", reason)
        return result

    def section(self, title: str, *notes: str) -> None:
        """Start a table with `title` and `notes`, for the figures that follow."""
        logger.info("%s...", title)
        self.sections[title] = list(notes)

    def compare(
        self,
        figure: str,
        published: float | None,
        ours: float,
        note: str = "",
        interval: tuple[float, float] = (math.nan, math.nan),
    ) -> None:
        """Record a figure in the current section.

        Args:
            figure: What the figure measures.
            published: The paper's value, or None if it gives none.
            ours: The recomputed value.
            note: A remark.
            interval: The 95% interval of `ours`.
        """
        theirs = math.nan if published is None else float(published)
        values = (
            list(self.sections)[-1],
            figure,
            theirs,
            float(ours),
            ours - theirs,
            *interval,
            note,
        )
        self.figures.append(dict(zip(_COLUMNS, values, strict=True)))

    def cannot(self, figure: str, reason: str) -> None:
        """Record that `figure` was not computed, and the `reason`."""
        self.gaps.setdefault(reason, []).append(figure)


def reproduce(
    paper: str,
    *,
    full: bool = False,
    out: str | Path | None = None,
    plugins: Plugins = (),
    jobs: int | None = None,
    timeout: float | str | None = None,
    scheduler: Any = None,
    cache: bool = True,
) -> TableGroup:
    """Recompute a paper's figures, and set them beside the published ones.

    Args:
        paper: A paper that `list_plugins` shows.
        full: Whether to sample and skip nothing, which can take hours.
        out: A directory for PAPER.csv, PAPER.md and each run.
        plugins: As in `run`.
        jobs: As in `run`.
        timeout: As in `run`.
        scheduler: As in `run`.
        cache: As in `run`.

    Returns:
        A table for each section. Its `failed` says whether a predictor failed.

    Raises:
        MdabenchError: If `paper` is unknown, or `out` holds other files of those names.
    """
    registry = as_registry(plugins)
    reproduction = registry.reproductions[paper]
    prefix = None if out is None else Path(out).expanduser() / reproduction.name
    if prefix:
        _check_destination(prefix)
    options = {"jobs": jobs, "timeout": timeout, "scheduler": scheduler, "cache": cache}
    sheet = Worksheet(full, registry, options | {"plugins": registry}, prefix)
    reproduction.recompute(sheet)
    result = _build_result(reproduction, sheet)
    if prefix:
        for suffix, format in ((".csv", "csv"), (".md", "markdown")):
            write_text_atomically(Path(f"{prefix}{suffix}"), result.render(format) + "\n")
    return result


def _check_destination(prefix: Path) -> None:
    table, page, option = Path(f"{prefix}.csv"), Path(f"{prefix}.md"), format_option("out")
    if prefix.parent.is_file():
        raise MdabenchError(f"{prefix.parent} is a file. Give {option} a directory.")
    is_ours = table.is_file() and table.read_bytes().startswith(",".join(_COLUMNS).encode())
    for path in (table, page):
        if path.exists() and not is_ours:
            raise MdabenchError(f"{path} would be overwritten. Give {option} another directory.")


def _build_result(paper: Reproduction, sheet: Worksheet) -> TableGroup:
    figures = pd.DataFrame(sheet.figures, columns=_COLUMNS)
    simulated = any(run.info.simulated for run in sheet.runs)
    interval = Column("95% interval", interval=("low", "high"))
    parts = {
        str(title): Table(
            group,
            f"{paper.name}: {title}",
            sheet.sections[str(title)],
            simulated,
            columns=[*map(Column, _COLUMNS[1:5]), interval, Column("note")],
            view=pd.DataFrame(map(_format_figure, group.to_dict("records"))),
        )
        for title, group in figures.groupby("section", sort=False)
    }
    records = [(", ".join(names), reason) for reason, names in sheet.gaps.items()]
    gaps = pd.DataFrame(records, columns=["figure", "note"])
    if records:
        parts[NOT_COMPUTED] = Table(
            gaps.rename(columns={"note": "why"}), f"{paper.name}: {NOT_COMPUTED}"
        )
    table = pd.concat([figures, gaps.assign(section=NOT_COMPUTED)], ignore_index=True)
    notes = [f"The paper: {paper.citation}."] * bool(paper.citation)
    failed = any(run.failed for run in sheet.runs)
    return TableGroup(table, f"{paper.name}, reproduced", notes, simulated, parts, failed=failed)


def _format_figure(figure: dict[Any, Any]) -> dict[Any, Any]:
    values = [figure[side] for side in ("published", "ours") if not math.isnan(figure[side])]
    pattern = ".4f" if max(map(abs, values), default=0) < 1 else ".1f"
    if all(value.is_integer() for value in values):
        pattern = ".0f"
    patterns = {"published": pattern, "ours": pattern, "difference": f"+{pattern}"}
    return figure | {name: format_number(figure[name], patterns[name]) for name in patterns}
