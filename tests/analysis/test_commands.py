import io
import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from mdabench.cli.prediction import run_case_study
from tests.analysis.helpers import DEMO


@pytest.mark.slow
def test_swap_ensemble_and_analyze_share_one_directory(cli, tmp_path):
    methods = ["-p", "hgimda", "-p", "icfmda", "-j", 1]
    swapped = cli("swap", DEMO, *methods, "--mirna-similarity", "none", "--out", "run")
    assert swapped.returncode == 0, swapped.stderr
    assert "SIMULATED" in swapped.stdout

    combined = cli("ensemble", "run", "--save", "mix.toml", "--format", "csv")
    assert list(pd.read_csv(io.StringIO(combined.stdout)).columns[:6]) == [
        "normalization", "round", "added", "weights", "auprc_in_sample", "auprc_held_out",
    ]  # fmt: skip
    assert "--plugin mix.toml -p mix" in combined.stderr

    analyzed = cli("analyze", "run", "--table", "causality", "--format", "json")
    assert len(json.loads(analyzed.stdout)) == 3
    for name in ("swap", "ensemble", "ensemble_summary", "strata", "diseases", "categories"):
        assert (tmp_path / "run" / f"{name}.csv").exists()
    assert (tmp_path / "run" / "report.html").exists()


@pytest.mark.slow
def test_cases_prints_the_reference_too():
    app = typer.Typer()
    app.command()(run_case_study)
    arguments = [DEMO, "--disease", "Simulated Disease 0001", "-p", "hgimda", "--format", "csv"]
    table = pd.read_csv(io.StringIO(CliRunner().invoke(app, arguments).stdout))
    assert list(table["predictor"]) == ["hgimda"] * 3 + ["degree"] * 3
