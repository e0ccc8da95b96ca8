"""The leaderboard in a spreadsheet and in a paper."""

import csv
import shutil
import subprocess

import pytest

from tests.report.helpers import SPECIAL_NAMES, copy_predictor

pytestmark = pytest.mark.slow


@pytest.fixture
def compile_latex(tmp_path):
    """Compile a table in a plain article, and return the log and the text of the PDF."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext on PATH")

    def compile_table(table):
        source = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        log, text = (
            subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
            for command in (
                ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"],
                ["pdftotext", "-layout", "paper.pdf", "-"],
            )
        )
        return log.decode("latin-1"), text.decode()

    return compile_table


def test_csv_escapes_formulas(full):
    with (full.directory / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        names = {record["predictor"] for record in csv.DictReader(file)}
    assert {*SPECIAL_NAMES, "'=1+1"} - names == {"=1+1"}


def test_latex_prints_special_characters(full, compile_latex):
    _, text = compile_latex(full.leaderboard.render("latex"))
    # LaTeX's default font draws an underscore as a rule, which has no text.
    for name in ("<script> (u)", "=1+1 (u)", "b&c (u)", r"$\frac{1$ (u)"):
        assert name in text


def test_latex_of_36_predictors_fits_page(plain, compile_latex):
    run = copy_predictor(plain, ["degree", *(f"published-{n}" for n in range(35))])
    log, text = compile_latex(run.leaderboard.render("latex"))
    assert text.count("published-") == 35
    assert "Overfull" not in log
    assert "too large" not in log
