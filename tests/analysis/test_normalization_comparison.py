from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mdabench.analysis.normalization_comparison import (
    compare_normalizations,
    compare_normalizations_across,
)
from mdabench.evaluation.intervals import Estimate


def compare_values(*values):
    """Compare a, b and c. Each difference has a standard error of 0.01, despite a shared error."""
    deviations = np.column_stack([np.eye(3) * 0.01 / np.sqrt(2), np.ones(3)])
    deviations = deviations.repeat(2500, axis=1) / 50
    estimates = {n: Estimate(v, d, 1e6) for n, v, d in zip("abc", values, deviations, strict=True)}
    return compare_normalizations(estimates, "auprc", simulated=False)


def build_task(*values):
    summary = pd.DataFrame({"normalization": [*"abc"], "auprc_held_out": values, "metric": "auprc"})
    tables = {"normalizations": compare_values(*values).table, "ensemble_summary": summary}
    return SimpleNamespace(tables=tables, info=SimpleNamespace(simulated=False))


def test_differences_are_paired_and_corrected_once():
    table = compare_values(0.2, 0.3, 0.279).table
    assert table[["first", "second"]].values.tolist() == [["b", "c"], ["b", "a"], ["c", "a"]]
    assert table.loc[0, ["difference", "low", "high"]].tolist() == pytest.approx(
        [0.021, 0.0014, 0.0406], abs=1e-5
    )
    assert table["p_holm"][1] / table["p"][1] == pytest.approx(3)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.2, 0.3, 0.2), "b is the best normalization"),
        ((0.2, 0.221, 0.21), "The normalizations tie"),
        (
            (0.2, 0.3, 0.29),
            "b has the highest held-out auprc, but ties with c; it is better than a.",
        ),
    ],
)
def test_conclusion_follows_the_corrected_tests(values, expected):
    assert expected in compare_values(*values).notes[0]


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([(0.3, 0.2, 0.2), (0.2, 0.2, 0.2)], "Across 2 tasks, a is the best"),
        ([(0.3, 0.2, 0.2), (0.2, 0.3, 0.2)], "each is worse than another"),
        ([(0.3, 0.3, 0.2)], "a and b are never worse than another, and c is worse"),
        ([(0.226, 0.2, 0.2)], "In 1 task, a is the best"),
        # Copies of one task add no evidence, and each adds tests to correct for.
        ([(0.226, 0.2, 0.2)] * 6, "the normalizations tie"),
    ],
)
def test_conclusion_across_tasks_has_one_correction(tasks, expected):
    runs = {f"task {index}": build_task(*values) for index, values in enumerate(tasks)}
    table = compare_normalizations_across(runs)
    assert expected in table.notes[0]
    assert table.table["wins"].sum() == table.table["losses"].sum()
    assert "task 0" in repr(table)


def test_tasks_without_a_comparison_give_no_table():
    assert compare_normalizations_across({"task": SimpleNamespace(tables={})}) is None
