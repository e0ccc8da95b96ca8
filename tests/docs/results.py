"""Runs what is missing of `suite standard`, and generates docs/results.md: `python -m tests.docs.results SITE`."""

import sys
from pathlib import Path

import mdabench
from tests.docs.reference import DOCS

HEADER = """# Results

This page is generated from `mdabench suite standard --out site`, with seed 0 and every default predictor.
[Neural methods](neural.md) and [the reproduced papers](reproducing.md) have pages of their own.

## Overall table

The standard suite has six tasks. [Verdicts](evaluation.md#intervals-and-verdicts) and [unranked results](leaks.md) are explained
elsewhere. A cross-validated value is the mean over folds. Compare values only within a column.
"""


def render_results(site):
    tables = mdabench.suite("standard", site)
    overall, normalizations = (tables[name].render("markdown") for name in tables)
    runs = [mdabench.load_run(path) for path in sorted(site.glob("runs/*"))]
    negatives = [
        run.negatives_table for run in runs if run.info.cross_validated and run.negatives_table
    ]
    balanced = "\n\n".join(table.render("markdown") for table in negatives)
    return (
        f"{HEADER}\n{overall}\n\n## Which normalization is best for ensembles?\n\n{normalizations}\n\n"
        f"## Balanced and degree-matched negatives\n\n{balanced}\n"
    )


if __name__ == "__main__":
    (DOCS / "results.md").write_text(render_results(Path(sys.argv[1])), encoding="utf-8")
