"""The change in each predictor's results under other similarities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mdabench.analysis.base import Analysis, AnalysisResult
from mdabench.evaluation.intervals import SIGNIFICANCE, correct_p_values, get_verdict
from mdabench.runs.records import FAILED_STATUSES, SCORED_STATUSES, describe_caveats
from mdabench.runs.run import Run
from mdabench.tables import Column, Table, blank_repeats
lazy from mdabench.analysis import sections
lazy from mdabench.report import Section


@dataclass(frozen=True, eq=False, repr=False)
class Swap(Table):
    """The result of `swap`.

    Attributes:
        run: The run under the default similarity, which stores this table.
    """

    run: Run = field(kw_only=True)

    @property
    def failed(self) -> bool:
        """Whether a predictor failed or timed out."""
        return bool(self.table["status"].isin(FAILED_STATUSES).any())


@dataclass(frozen=True)
class SwapAnalysis(Analysis):
    """The paired change under other similarities; see `swap`."""

    name = "swap"
    automatic = False

    #: By side and then by similarity, its run or the reason that it was skipped.
    alternatives: Mapping[str, Mapping[str, Run | str]] = field(default_factory=dict, repr=False)

    def compute_tables(self, run: Run) -> dict[str, Swap]:
        metric, records, readers = run.info.metric, [], {}
        for side, alternatives in self.alternatives.items():
            baseline = run.info.inputs.get(f"{side}_similarity", {}).get("name", "absent")
            prefix, readers[side] = "disease: " * (side == "disease"), find_readers(run, side)
            unscored = [label for label, record in run.rows.items() if not record.has_scores]
            for label in dict.fromkeys(readers[side] + unscored):
                runs = {baseline: run, **(alternatives if label in readers[side] else {})}
                records += [
                    (label, prefix + name, *_measure_change(label, other, run), prefix + baseline)
                    for name, other in runs.items()
                ]
        names = ["predictor", "similarity", "status", "reason", metric, "change", "change_low"]
        table = pd.DataFrame(records, columns=[*names, "change_high", "p", "baseline"])
        table.insert(len(names) + 2, "p_holm", correct_p_values(table["p"].to_numpy()))
        table["reason"] = table.pop("reason")
        view = table[table["status"] != "skipped"]
        view.loc[view["similarity"] == view["baseline"], ["change", "change_low"]] = np.nan
        view["verdict"] = list(map(get_verdict, view["change"], view["p_holm"]))
        columns = [
            *map(Column, ["predictor", "similarity", "status", metric]),
            Column("change", format="+.4f"),
            Column("95% interval", format="+.4f", interval=("change_low", "change_high")),
            Column("verdict"),
        ]
        styles = [
            "" if s == "ok" else "yellow" if s in SCORED_STATUSES else "red" for s in view["status"]
        ]
        result = Swap(
            table,
            f"Similarities on {run.info.summary}",
            list(_describe_swap(table, run, readers)),
            run.info.simulated,
            columns=columns,
            view=view.assign(predictor=blank_repeats(view["predictor"])),
            styles=styles,
            run=run,
        )
        return {self.name: result}

    def build_section(self, tables: AnalysisResult) -> Section:
        return sections.build_swap_section(tables)


def find_readers(run: Run, side: str) -> list[str]:
    """Return the predictors that read the similarity of `side`, in leaderboard order."""
    return [n for n in run.board["predictor"] if f"{side}_similarity" in run.rows[n].inputs_read]


def _measure_change(label: str, other: Run | str, base: Run) -> tuple[object, ...]:
    if isinstance(other, str):
        return "skipped", other, *[np.nan] * 5
    record = other.rows[label]
    if not record.has_scores:
        return record.status, record.reason, *[np.nan] * 5
    estimate = other.get_estimate(label)
    change = estimate - base.get_estimate(label)
    p = np.nan if other is base else change.p_value
    return record.status, record.reason, estimate.value, change.value, *change.interval, p


def _describe_swap(
    table: pd.DataFrame, base: Run, by_side: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    readers = list(dict.fromkeys([*labels for labels in by_side.values()]))
    yield (
        f"change: the paired difference from {' or '.join(table['baseline'].unique())}; "
        f"better or worse where Holm's p is below {SIGNIFICANCE}."
    )
    unranked = table[table["status"] != "ok"].groupby(
        ["status", "similarity", "reason"], sort=False
    )
    for (status, similarity, reason), group in unranked:
        affected = list(group["predictor"])
        subject = "" if set(affected) == set(readers) else f" for {', '.join(affected)}"
        yield f"{status}: {similarity}{subject}: {str(reason).rstrip('.')}."
    for side, labels in by_side.items():
        if others := [label for label in base.estimates if label not in labels]:
            noun = side.replace("mirna", "miRNA")
            yield f"No {noun} similarity is read by {', '.join(others)}."
    yield from describe_caveats(replace(base.rows[label], status="ok") for label in readers)
