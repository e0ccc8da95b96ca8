import html
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mdabench
from mdabench.analysis import sections
from mdabench.analysis.base import AnalysisResult
from mdabench.report import build_figures, render_report
from tests.report.helpers import (
    DEMO,
    SPECIAL_NAMES,
    Broken,
    Neighbors,
    copy_predictor,
    get_legend_texts,
    list_figure_names,
    list_svg_texts,
    update_records,
)

pytestmark = pytest.mark.slow

RUN_FIGURES = {"leaderboard", "precision-recall", "precision-recall-causal", "roc", "top-k", "time"}
ANALYSIS_FIGURES = {
    "ensemble", "ensemble-causal", "swap", "strata", "causality-roc", "causality-violins",
    "diseases", "normalizations",
}  # fmt: skip


def read_page(run):
    return html.unescape((run.directory / "report.html").read_text(encoding="utf-8"))


def render_text(run):
    return html.unescape(render_report(run)["report.html"].decode())


def read_report_files(directory):
    paths = [directory / "report.html", *(directory / "figures").iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def test_each_figure_is_in_page_and_in_both_formats(plain, full):
    assert list_figure_names(plain.directory) == RUN_FIGURES
    assert list_figure_names(full.directory) == RUN_FIGURES | ANALYSIS_FIGURES
    page, files = read_page(full), read_report_files(full.directory)
    for name in RUN_FIGURES | ANALYSIS_FIGURES:
        assert f'download="{name}.pdf"' in page
        assert files[f"{name}.pdf"].startswith(b"%PDF")
        assert "SIMULATED DATA" in list_svg_texts(files[f"{name}.svg"])


def test_figures_keep_names_as_text_with_marks(full):
    texts = list_svg_texts((full.directory / "figures/leaderboard.svg").read_bytes())
    assert {f"{name} (u)" for name in SPECIAL_NAMES[:-1]} | {"pretrained (leaky)"} <= set(texts)
    assert "(u) release undeclared" in texts


@pytest.mark.parametrize(("name", "is_embedded"), [("naïve", False), ("метод 肺", True)])
def test_pdf_embeds_font_only_for_characters_outside_helvetica(plain, name, is_embedded):
    files = render_report(copy_predictor(plain, [name]))
    assert (b"FontFile" in files["figures/leaderboard.pdf"]) == is_embedded


def test_output_is_independent_of_matplotlib_settings(copy):
    expected = render_report(copy)
    with mpl.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 30}):
        assert render_report(copy) == expected
        assert mpl.rcParams["font.size"] == 30


def test_figures_can_be_restyled(plain, tmp_path):
    figure = build_figures(plain)["roc"]
    (axes,) = figure.axes
    assert axes.get_xlabel() == "False positive rate"
    axes.set(xlim=(0, 0.1), xlabel="FPR", xticks=[0, 0.05])
    axes.legend(loc="lower right")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(tmp_path / "roc.svg")
    texts = list_svg_texts((tmp_path / "roc.svg").read_bytes())
    assert {"FPR", "0.05", f"{plain.board['auroc'][0]:.3f} {plain.board['predictor'][0]}"} <= {
        *texts
    }


def test_plugin_section_shows_its_table_plot_and_finding(plain):
    figure = Figure()
    figure.subplots().semilogy([1, 1000])
    table = mdabench.Table(pd.DataFrame({"<x>": [-1e-9]}), "Values")
    section = mdabench.Section("My <part>", "", [table, mdabench.Plot("mine", figure)], ["a < b"])
    files = render_report(copy_predictor(plain, ["degree"]), [section])
    page = files["report.html"].decode()
    assert "<dt>My &lt;part&gt;</dt><dd>a &lt; b</dd>" in page
    assert "&lt;x&gt;" in page
    assert "<span>0.0000</span>" in page
    assert "mathdefault" not in " ".join(filter(None, list_svg_texts(files["figures/mine.svg"])))


@pytest.mark.parametrize("name", ["leaderboard", "../outside", ""])
def test_duplicate_or_invalid_plot_name_is_rejected(plain, name):
    section = mdabench.Section("Mine", parts=[mdabench.Plot(name, Figure())])
    with pytest.raises(mdabench.MdabenchError, match="unique file name"):
        render_report(copy_predictor(plain, ["degree"]), [section])


def test_stale_figures_are_deleted_and_user_files_are_kept(copy):
    (copy.directory / "figures/mine.svg").write_text("mine")
    mdabench.run(DEMO, "degree", out=copy.directory, overwrite=True, jobs=1)
    assert list_figure_names(copy.directory) == RUN_FIGURES - {"time"} | {"mine"}


def test_failure_preserves_earlier_report(copy):
    expected = read_report_files(copy.directory)
    (copy.directory / "scores/random.parquet").write_text("not parquet")
    with pytest.raises(mdabench.MdabenchError, match="damaged"):
        mdabench.write_report(copy.directory)
    assert read_report_files(copy.directory) == expected


def test_suggested_commands_add_missing_analyses(cli, tmp_path):
    run = mdabench.run(DEMO, "hgimda", protocol="kfold[folds=2]", seed=3, out=tmp_path / "my run")
    commands = re.findall(r"<code>mdabench (.*)</code>", read_page(run))
    assert [command.split()[0] for command in commands] == ["ensemble", "swap", "analyze"]
    for command in commands:
        options = ["-p", "hgimda", "--mirna-similarity", "none"] * command.startswith("swap")
        result = cli(*shlex.split(command), *options)
        assert result.returncode == 0, result.stderr
    assert "<code>" not in read_page(run)
    assert {"ensemble", "swap", "strata", "diseases"} <= list_figure_names(run.directory)


@pytest.mark.parametrize("protocol", ["kfold[folds=3]", "new-disease", "new-mirna"])
def test_cross_validation_curves_average_all_splits(protocol):
    run = mdabench.run(DEMO, Neighbors, protocol=protocol, jobs=1)
    figures, records = build_figures(run), run.board.set_index("predictor")
    for name, metric in {"precision-recall": "auprc", "roc": "auroc"}.items():
        assert f"{records[metric]['degree']:.3f} degree" in get_legend_texts(figures[name].axes[0])
        subtitle = " ".join(text.get_text() for text in reversed(figures[name].texts))
        assert f"mean of {run.info.splits} splits" in subtitle


def test_leave_one_out_has_global_and_local_curves(tmp_path):
    run = mdabench.run(DEMO, Neighbors, protocol="loocv[sample=12]", out=tmp_path / "run", jobs=1)
    assert list_figure_names(run.directory) == {"leaderboard", "roc-global", "roc-local", "time"}
    expected = f"{run.board.set_index('predictor')['local_auroc']['neighbors']:.3f} neighbors"
    assert expected in list_svg_texts((run.directory / "figures/roc-local.svg").read_bytes())
    assert 'id="lookup"' not in read_page(run)


def test_run_without_scores_reports_reasons():
    run = mdabench.run(DEMO, Broken, jobs=1)
    tables = {"fits": run.fits[:0], "metrics": run.metrics[:0], "estimates": {}, "score_files": {}}
    text = render_text(replace(run, rows={"broken": run.rows["broken"]}, **tables))
    assert "No predictor could be ranked" in text
    assert "<b>no</b> result" in text


def test_run_of_only_leaky_predictors_has_no_leader(full):
    run = update_records(full, full.scored_labels, status="leaky")
    result = AnalysisResult({name: mdabench.Table(t) for name, t in run.tables.items()}, run)
    names = ("ensemble", "swap", "strata", "causality", "diseases")
    builders = [getattr(sections, f"build_{name}_section") for name in names]
    files = render_report(run, [build_section(result) for build_section in builders])
    assert b"No predictor could be ranked" in files["report.html"]
    assert "figures/leaderboard.svg" in files


def test_page_of_36_predictors_is_under_5_mb():
    run = mdabench.run("demo[mirnas=495,diseases=383]", "random", jobs=1)
    page = render_report(copy_predictor(run, [f"m{n}" for n in range(36)], "random"))["report.html"]
    assert len(page) < 5e6
    assert b"has room for" not in page


def test_unsaved_run_is_rejected(plain):
    with pytest.raises(mdabench.MdabenchError, match="out=DIR"):
        mdabench.write_report(replace(plain, directory=None))


def test_command_prints_path_or_error(cli, copy):
    (copy.directory / "report.html").unlink()
    result = cli("report", "my run")
    assert (result.stdout, result.stderr) == (f"{copy.directory / 'report.html'}\n", "")
    assert "Findings" in read_page(copy)
    result = cli("report", "missing")
    assert result.returncode == 2
    assert "is not a directory" in result.stderr


def test_public_names_do_not_import_matplotlib():
    names = "mdabench.write_report, mdabench.Section('a'), mdabench.Plot('a', None)"
    code = f"import sys, mdabench; {names}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
