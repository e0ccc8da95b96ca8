"""The analysis contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from mdabench.escaping import escape_file_name
from mdabench.exceptions import MdabenchError
from mdabench.runs.records import describe_caveats
from mdabench.runs.run import Run
from mdabench.tables import Table
lazy from mdabench.report import Section


class AnalysisResult(dict[str, Table]):
    """The stored tables of one analysis on one label set, by name.

    Attributes:
        run: The run, ranked on that label set.
        suffix: "" for the run's own label set, else "-LABELS". Append it to figure names.
    """

    def __init__(self, tables: Mapping[str, Table], run: Run, suffix: str = "") -> None:
        super().__init__(tables)
        self.run, self.suffix = run, suffix


class Analysis(ABC):
    """The base class of analyses. An analysis returns tables; the host stores and reports them.

    Attributes:
        name: The name in `mdabench plugins`.
        description: One line on what it shows.
        automatic: Whether `analyze` runs it. If not, it has a command of its own.
    """

    name: str
    description: str = ""
    automatic: bool = True

    @abstractmethod
    def compute_tables(self, run: Run) -> Mapping[str, Table]:
        """Compute the analysis.

        Args:
            run: A finished run, ranked on the requested label set.

        Returns:
            Tables by name. Each is saved as NAME.csv.

        Raises:
            InputUnavailable: If the run lacks what the analysis needs. It is then omitted.
        """

    def build_section(self, tables: AnalysisResult) -> Section | None:
        """Return the analysis's section of the report, or None. By default it shows the tables."""
        return build_table_section(self.name, tables)


def build_table_section(title: str, tables: Mapping[str, Table]) -> Section:
    """Return a section that shows `tables` and nothing else."""
    return Section(title, parts=list(tables.values()))


def get_table_suffix(run: Run, labels: str) -> str:
    """Return what follows the names of the tables of `run` on the label set `labels`."""
    return "" if labels == run.info.labels else f"-{escape_file_name(labels)}"


def require_score_matrices(run: Run) -> None:
    """Raise `MdabenchError` unless `run` stores a score for every candidate."""
    if not run.info.stores_score_matrices:
        raise MdabenchError(
            f"The protocol {run.info.protocol} stores only the metrics of each fit, and this "
            "analysis needs the scores of all candidates. Use the protocol holdout or kfold."
        )


def describe_scores(run: Run, labels: list[str]) -> list[str]:
    """Return notes on the splits that an analysis uses, and on the caveats of `labels`."""
    stored, total = len(run.split_pairs), run.info.splits
    extent = f"all {total}" if stored == total else f"the first {stored} of {total}"
    notes = [f"Metrics are means over {extent} splits."] * (total > 1)
    return [*notes, *describe_caveats(run.rows[label] for label in labels)]
