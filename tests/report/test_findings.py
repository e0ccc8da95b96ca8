from dataclasses import replace

import pandas as pd
import pytest
from markupsafe import escape

import mdabench
from mdabench.analysis import sections
from mdabench.analysis.base import AnalysisResult
from mdabench.report.findings import describe_terms, list_findings, list_warnings
from mdabench.report.provenance import collect_provenance, describe_methods
from mdabench.report.view import RunView
from tests.report.helpers import DEMO, copy_predictor, create_scores, update_records

pytestmark = pytest.mark.slow


def get_texts(list_sentences, run):
    return {topic: escape(text).striptags() for topic, text in list_sentences(RunView(run))}


def get_section_finding(build_section, run):
    tables = {name: mdabench.Table(table) for name, table in run.tables.items()}
    return escape(build_section(AnalysisResult(tables, run)).findings[0]).striptags()


@pytest.fixture(scope="module")
def graded(dataset):
    best = create_scores(dataset, 4)
    inverted = pd.DataFrame(create_scores(dataset, -3), dataset.mirnas, dataset.diseases)
    near = best + create_scores(dataset, 0, 1) / 20
    scores = {"best": best, "near": near, "partial": inverted.iloc[:, :-5]}
    run = mdabench.run(DEMO, "degree", scores=scores, jobs=1)
    return update_records(run, marks=(), status="ok")


def test_findings_name_leader_rivals_and_baseline(graded):
    first, second = graded.board["predictor"][:2]
    texts = get_texts(list_findings, graded)
    assert texts["Leader"].startswith(f"{first} leads, with AUPRC {graded.board['auprc'][0]:.3f} ")
    assert texts["Margin"] == f"{second} cannot be told apart from {first}."
    assert texts["Baseline"].startswith(f"{first} and {second} beat degree")
    assert texts["Baseline"].endswith("1 is worse.")


@pytest.mark.parametrize("status", ["leaky", "unverified"])
def test_unranked_predictor_is_excluded_from_findings(graded, status):
    run = update_records(graded, ["best"], status=status, reason="it read test pairs")
    texts = get_texts(list_findings, run)
    assert texts["Margin"].startswith("near is ahead of every predictor below it")
    assert "best" not in " ".join(texts.values())
    expected = "best: it read test pairs. Shown, but not ranked."
    assert get_texts(list_warnings, run)[status.capitalize()] == expected


def test_marked_leader_is_followed_by_best_unmarked_predictor(full):
    unmarked = full.board.query("marks == '' & status == 'ok'")["predictor"].iloc[0]
    texts = get_texts(list_findings, full)
    expected = f"“release undeclared”. The best predictor without such a mark is {unmarked},"
    assert expected in texts["Leader"]
    assert texts["Margin"].endswith(f"cannot be told apart from {unmarked}.")


def test_findings_handle_single_and_tied_predictors(plain):
    assert list(get_texts(list_findings, copy_predictor(plain, ["degree"]))) == ["Leader"]
    tied = get_texts(list_findings, copy_predictor(plain, "ab"))
    assert "a and b share the lead" in tied["Leader"]


def test_warnings_cover_statuses_marks_and_coverage(full, graded):
    expected = ["Simulated", "Leaky", "Failed", "Release undeclared"]
    assert list(get_texts(list_warnings, full)) == expected
    real = replace(graded, info=replace(graded.info, simulated=False))
    assert list(get_texts(list_warnings, real)) == ["Incomplete"]


def test_terms_explain_larger_unclear_difference(graded):
    view = RunView(graded)
    assert "is unclear while" not in " ".join(describe_terms(view, []))
    view.ranked.loc[["best", "near"], ["gain", "verdict"]] = [[0.026, "unclear"], [0.015, "better"]]
    text = " ".join(describe_terms(view, ["macro_auprc", "local_auroc"]))
    assert "+0.026 (best) is unclear while +0.015 (near) is better, because" in text
    assert all(term in text for term in ("degree is", "Macro AUPRC: ", "Local AUROC: "))


def test_analysis_findings_match_their_tables(full):
    tables = full.tables
    held_out = tables["ensemble_summary"]["auprc_held_out"][0]
    assert f"AUPRC {held_out:.3f} " in get_section_finding(sections.build_ensemble_section, full)
    change = tables["swap"].set_index("similarity")["change"]["misim-oracle"]
    expected = f"{change:+.3f} with “misim-oracle” (leaky)"
    assert expected in get_section_finding(sections.build_swap_section, full)
    median = tables["strata"].query("status == 'ok' & measure == 'DSW' & stratum == 'top'")["auprc"]
    expected = f"{median.median():.3f} on well"
    assert expected in get_section_finding(sections.build_strata_section, full)
    expected = f"with AUROC {tables['causality'].query('status == "ok"')['auroc'].max():.3f}"
    assert expected in get_section_finding(sections.build_causality_section, full)


def test_ensemble_finding_names_pool_and_better_predictors_outside_it(graded):
    run = replace(graded, tables={}, table_info={})
    result = mdabench.ensemble(
        run, ["rank", "max-min"], 2, predictors=["degree", "partial"], jobs=1
    )
    tables = {
        name: mdabench.Table(t, notes=run.table_info[name].notes) for name, t in run.tables.items()
    }
    section = sections.build_ensemble_section(AnalysisResult(tables, run))
    finding, conclusion = section.findings
    assert result.summary["verdict"][0] == "unclear"
    assert "rank ensemble of degree, partial cannot be told apart from the best one of" in finding
    assert finding.endswith("2 predictors are above this ensemble, even in sample.")
    assert conclusion == result["normalizations"].notes[0]
    (axes,) = section.parts[-2].figure.axes
    difference, low, high = result["normalizations"].table.loc[0, ["difference", "low", "high"]]
    assert [list(line.get_xdata()[:2]) for line in axes.lines[-2:]] == [[low, high], [difference]]


def test_too_few_test_pairs_give_no_verdict(graded):
    estimates = {
        label: {key: replace(e, degrees_of_freedom=float("nan")) for key, e in items.items()}
        for label, items in graded.estimates.items()
    }
    run = replace(graded, estimates=estimates)
    texts = get_texts(list_findings, run)
    assert texts["Margin"] == "The test pairs are too few to tell any two predictors apart."
    assert texts["Baseline"].endswith("3 cannot be compared on so few test pairs.")
    assert "too few for intervals" in describe_methods(RunView(run))


@pytest.mark.real_data
def test_labels_from_another_database_cite_that_database():
    run = mdabench.run("hmdd2", "degree", labels="dbdemc", jobs=1)
    provenance = collect_provenance(RunView(run))
    assert "dbDEMC" in provenance.facts["Test labels"]
    assert "HMDD" not in provenance.facts.get("Release of the labels", "")
    assert any(citation.startswith("Labels 'dbdemc': ") for citation in provenance.citations)


def test_methods_paragraph_describes_run(full):
    text = describe_methods(RunView(full))
    assert "We evaluated 8 predictors" in text
    assert f"simulated dataset {DEMO} (80 miRNAs, 45 diseases" in text
    assert f"{full.info.candidates:,} candidate pairs, of which {full.info.positives} " in text
    assert "may hold test pairs: pretrained." in text
    assert text.endswith("Without a result: broken (failed).")
