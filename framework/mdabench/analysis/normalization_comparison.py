"""Paired comparisons of normalizations, within one run and across runs."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd

from mdabench.evaluation.intervals import (
    SIGNIFICANCE,
    TOO_FEW,
    Estimate,
    compare_estimates,
    correct_p_values,
)
from mdabench.runs.run import Run
from mdabench.tables import Column, Table

_COLUMNS = ["first", "second", "difference", "low", "high", "p_holm", "verdict", "p"]


def compare_normalizations(held_out: Mapping[str, Estimate], metric: str, simulated: bool) -> Table:
    """Return the difference of each pair of normalizations. The first note is the conclusion."""
    names = sorted(held_out, key=lambda name: -held_out[name].value)
    pairs = pd.DataFrame(combinations(names, 2), columns=_COLUMNS[:2])
    differences = {str(i): held_out[a] - held_out[b] for i, a, b in pairs.itertuples()}
    table = pairs.join(compare_estimates(differences).reset_index(drop=True))[_COLUMNS]
    notes = [
        _state_conclusion(table, names, f"held-out {metric}"),
        f"difference: first minus second, paired. Better where Holm's p is below {SIGNIFICANCE}; "
        "the intervals are not corrected.",
    ]
    columns = [
        *map(Column, _COLUMNS[:2]),
        Column("difference", format="+.4f"),
        Column("95% interval", format="+.4f", interval=("low", "high")),
        Column("Holm's p", "p_holm", ".3f"),
        Column("verdict"),
    ]
    title = f"Normalizations compared by held-out {metric}"
    return Table(table, title, notes, simulated, columns=columns)


def _state_conclusion(table: pd.DataFrame, names: Sequence[str], measure: str) -> str:
    if (table["verdict"] == TOO_FEW).all():
        return "There are too few positives to compare the normalizations."
    leader, *others = names
    significant = table[table["verdict"] == "better"]
    if significant.empty:
        return f"The normalizations tie: no difference in {measure} is significant."
    worse = list(significant.loc[significant["first"] == leader, "second"])
    if not (tied := [name for name in others if name not in worse]):
        return f"{leader} is the best normalization: its {measure} is better than every other's."
    ending = f"; it is better than {_join_names(worse)}" if worse else ""
    return (
        f"No normalization is best: {leader} has the highest {measure}, but ties with "
        f"{_join_names(tied)}{ending}."
    )


def compare_normalizations_across(tasks: Mapping[str, Run]) -> Table | None:
    """Summarize the stored comparisons of normalizations over several tasks.

    Tasks share data, so their differences are not pooled. One Holm correction covers every pair in
    every task, which is valid under any dependence.

    Args:
        tasks: Runs by task name. Those without the table "normalizations" are omitted.

    Returns:
        A record for each normalization that all tasks have: `mean_rank`, the numbers of
        significant `wins` and `losses`, and its held-out value in each task. The first note is the
        conclusion. None if there is nothing to compare.
    """
    runs = {task: run for task, run in tasks.items() if "normalizations" in run.tables}
    summaries = {
        t: r.tables["ensemble_summary"].set_index("normalization") for t, r in runs.items()
    }
    values = pd.DataFrame(
        {task: s[f"{s['metric'].iloc[0]}_held_out"] for task, s in summaries.items()}
    ).dropna()
    if len(values) < 2:
        return None
    pairs = pd.concat(run.tables["normalizations"] for run in runs.values())
    pairs = pairs[pairs["first"].isin(values.index) & pairs["second"].isin(values.index)]
    significant = pairs[correct_p_values(pairs["p"].to_numpy()) < SIGNIFICANCE]
    table = pd.DataFrame({"mean_rank": values.rank(ascending=False).mean(axis=1)})
    for column, side in (("wins", "first"), ("losses", "second")):
        table[column] = significant[side].value_counts().reindex(table.index, fill_value=0)
    table = table.sort_values("mean_rank", kind="stable")
    scope = f"Across {len(runs)} tasks" if len(runs) > 1 else "In 1 task"
    conclusion = _state_overall_conclusion(significant, list(table.index))
    if pairs["p"].isna().all():
        conclusion = "there are too few positives to compare the normalizations"
    notes = [
        f"{scope}, {conclusion}.",
        "wins, losses: the paired differences that are significant after one Holm correction over "
        "all pairs and tasks. Tasks share data, so the mean rank is descriptive and has no test.",
    ]
    columns = [
        Column("normalization"),
        Column("mean rank", "mean_rank", ".2f"),
        *map(Column, ["wins", "losses"]),
        *(Column(task, f"held_out_{task}", ".4f") for task in runs),
    ]
    table = table.join(values.add_prefix("held_out_")).rename_axis("normalization").reset_index()
    simulated = any(run.info.simulated for run in runs.values())
    return Table(table, "Normalizations across tasks, held out", notes, simulated, columns=columns)


def _state_overall_conclusion(significant: pd.DataFrame, names: Sequence[str]) -> str:
    if significant.empty:
        return "the normalizations tie: no held-out difference is significant"
    worse = [name for name in names if name in set(significant["second"])]
    undefeated = [name for name in names if name not in worse]
    for name in undefeated:
        if significant.loc[significant["first"] == name, "second"].nunique() == len(names) - 1:
            return (
                f"{name} is the best normalization: it is better than every other in at least "
                "one task, and worse in none"
            )
    if not undefeated:
        return "no normalization is best: each is worse than another in at least one task"
    verbs = ["is" if len(group) == 1 else "are" for group in (undefeated, worse)]
    return (
        f"no normalization is better than all others: {_join_names(undefeated)} {verbs[0]} never "
        f"worse than another, and {_join_names(worse)} {verbs[1]} worse in at least one task"
    )


def _join_names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
