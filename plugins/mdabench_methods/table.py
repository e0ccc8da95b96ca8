"""`python -m mdabench_methods.table DIR`: measured and published auprc, as Markdown."""

import sys
from collections.abc import Mapping
from pathlib import Path

lazy import typer
lazy from tabulate import tabulate

import mdabench
from mdabench_methods import mdabench_predictors

HEADER = ["Method", "Category", "Fidelity", "auprc", "95% interval", "Trapezoid", "Published"]


def read_published_auprcs() -> dict[str, float]:
    """Return the auprc of each method of Huang et al. 2019, by its lower-case name."""
    path = mdabench.Registry().data_files["huang2019/AUPRC.txt"].fetch()
    lines = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {name.lower(): float(figure) for name, figure in lines}


def format_comparison(run: mdabench.Run, published: Mapping[str, float]) -> str:
    """Return a Markdown table of the built-in methods and the baseline in `run`, best first."""
    labels = {method.name for method in mdabench_predictors()} | {run.info.reference}
    rows = [
        [
            f"`{record['predictor']}`",
            run.rows[record["predictor"]].category,
            run.rows[record["predictor"]].fidelity
            if record["status"] == "ok"
            else f"{record['fidelity']}, unverified",
            record["auprc"],
            f"{record['auprc_low']:.3f}-{record['auprc_high']:.3f}",
            record["auprc_trapezoid"],
            published.get(record["predictor"].removesuffix("-like")),
        ]
        for record in run.board.to_dict("records")
        if record["predictor"] in labels and record["status"] in ("ok", "unverified")
    ]
    return tabulate(rows, HEADER, tablefmt="pipe", floatfmt=".3f")


def load_comparable_run(directory: Path) -> mdabench.Run:
    """Load the run in `directory`, which must have the settings of Huang et al. 2019."""
    run = mdabench.load_run(directory)
    info = run.info
    settings = info.dataset, info.protocol, info.labels, info.mirna_similarity
    if settings != ("hmdd2", "holdout", "all", "misim1"):
        raise mdabench.MdabenchError(
            f"{directory} is a run of {', '.join(settings)}; the published figures are for "
            "hmdd2, holdout, all, misim1. Make such a run with `mdabench run hmdd2 --out DIR`."
        )
    return run


def main(run_directory: Path) -> None:
    """Print each method's auprc in a saved run of hmdd2 beside the published one."""
    try:
        print(format_comparison(load_comparable_run(run_directory), read_published_auprcs()))
    except mdabench.MdabenchError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    typer.run(main)
