"""The leaderboard site: its ranks and files, and its pages in Chromium and Firefox."""

import io
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from scipy.stats import studentized_range

import mdabench
from mdabench.report import build_overall_table, render_site
from mdabench.report.figures import Header
from mdabench.report.plots import plot_critical_difference
from mdabench.report.site import compute_critical_difference, summarize_tasks
from mdabench.report.view import RunView
from tests.report.firefox import launch_firefox
from tests.report.helpers import SPECIAL_NAMES, copy_predictor, update_records, write_files

pytestmark = pytest.mark.slow

SUBMISSION = {
    "submitter": "<img src=x onerror=alert(1)>",
    "code": "javascript:alert(1)",
    "date": "=2027-01-05",
    "self_reported": True,
}
PLUGIN = {"provider": "my-plugin", "version": "1.2", "code": "https://example.org/a?b=1&c='2'"}
READ_PAGE = """() => ({
  title: document.querySelector("h1").textContent,
  text: document.querySelector("main").textContent,
  links: [...document.links].map((link) => link.href),
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  elementCounts: ["script", "img"].map((name) => document.querySelectorAll(name).length),
  rows: [...document.querySelector("table").tBodies[0].rows].map((row) => [...row.cells].map(
    (cell) => [cell.querySelector("a, span").textContent, cell.dataset.value ?? null])),
})"""


@pytest.fixture(scope="module")
def tasks(full, folded):
    later = update_records(full, ["<script>"], origin=SUBMISSION)
    tasks = {"later <pairs>": later, "kfold": folded}
    citation = "Rows & <columns> (doi 10.1000/a<b>)."
    return {
        name: update_records(run, ["neighbors"], origin=PLUGIN, citation=citation)
        for name, run in tasks.items()
    }


@pytest.fixture(scope="module")
def files(tasks):
    section = mdabench.Section("Normalizations", findings=["They tie."])
    return render_site(tasks, [section])


@pytest.fixture(params=["chromium", "firefox"])
def page(request, tmp_path):
    """A page of each browser. A console message, dialog or subresource request fails the test."""
    if request.param == "chromium":
        page, problems = request.getfixturevalue("browser").new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
        yield page
        page.close()
    else:
        if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
            pytest.skip("needs Firefox on PATH")
        pytest.importorskip("websockets")
        with launch_firefox(executable, tmp_path) as page:
            yield page
        problems = page.problems
    assert problems == []


def get_mean_ranks(tasks):
    results = summarize_tasks({name: RunView(run) for name, run in tasks.items()})
    return results.groupby("predictor")["mean_rank"].first()


def remove_predictor(run, label):
    fields = {name: dict(getattr(run, name)) for name in ("rows", "estimates", "score_files")}
    for mapping in fields.values():
        del mapping[label]
    tables = {n: getattr(run, n).query("predictor != @label") for n in ("fits", "metrics")}
    return replace(run, **fields, **tables)


def test_pages_load_offline_with_valid_links_and_values(page, tasks, files, tmp_path):
    write_files(files, root := tmp_path / "my site")
    page.set_viewport_size({"width": 360, "height": 800})
    pages, pending, links = {}, [root / "index.html"], set()
    while pending:
        if (path := pending.pop()) not in pages:
            page.goto(path.as_uri())
            pages[path] = content = page.evaluate(READ_PAGE)
            assert (content["overflow"], content["elementCounts"]) == (0, [1, 0])
            links.update(content["links"])
            urls = map(urlsplit, content["links"])
            paths = [Path(url2pathname(url.path)) for url in urls if url.scheme == "file"]
            assert all(path.is_file() for path in paths)
            pending += [path for path in paths if path.suffix == ".html"]
    assert set(pages) == set(root.rglob("*.html"))
    assert {urlsplit(link).scheme for link in links} == {"file", "https", "data", "blob"}
    assert {"https://doi.org/10.1000/a%3Cb%3E", PLUGIN["code"].replace("'", "%27")} <= links

    by_title = {content["title"]: content for content in pages.values()}
    overall = {row[1][0]: row for row in pages[root / "index.html"]["rows"]}
    for index, (name, run) in enumerate(tasks.items()):
        rows = {row[1][0]: row for row in by_title[name]["rows"]}
        assert list(rows) == list(run.board["predictor"])
        for label, value in run.board.set_index("predictor")["auprc"].dropna().items():
            method_row = next(row for row in by_title[label]["rows"] if row[0][0] == name)
            for text, number in (overall[label][3 + index], rows[label][2]):
                assert (text, float(number)) == (f"{value:.3f}", value)
            assert [f"{value:.3f}", repr(value)] in method_row
    assert set(SPECIAL_NAMES) <= overall.keys()
    assert (overall["<script>"][-1][0], overall["neighbors"][-1][0]) == ("self-reported", "rerun")
    assert all(SUBMISSION[key] in by_title["<script>"]["text"] for key in ("submitter", "code"))
    assert "They tie." in pages[root / "index.html"]["text"]


def test_summary_equals_runs(tasks, files):
    summary = pd.read_csv(io.BytesIO(files["summary.csv"]))
    assert "'=2027-01-05" in set(summary["date"])
    summary["predictor"] = summary["predictor"].str.removeprefix("'")
    for name, run in tasks.items():
        records = summary[summary["task"] == name].set_index("predictor")
        expected = run.board.set_index("predictor")
        assert set(records.drop(expected.index)["status"]) == {"missing"}
        for column, source in {"value": "auprc", "low": "auprc_low", "gain": "gain"}.items():
            np.testing.assert_allclose(records[column][expected.index], expected[source])
    assert summary["mean_rank"].dropna().is_monotonic_increasing
    overall = build_overall_table(tasks)
    assert files["overall.csv"].decode() == overall.render("csv") + "\n"
    assert list(overall.table["predictor"]) == list(summary["predictor"].unique())
    unranked = summary.loc[summary["overall_rank"].isna(), "predictor"]
    assert set(unranked) == {"pretrained", "broken"}
    assert re.search(r"pretrained +\(0\.\d{3}\)", overall.render())


def test_missing_or_unranked_result_never_improves_mean_rank(plain, folded):
    expected = get_mean_ranks({"a": plain, "b": folded})
    ranks = [run.board.set_index("predictor")["rank"] for run in (plain, folded)]
    assert expected.to_dict() == ((ranks[0] + ranks[1]) / 2).to_dict()
    for label in folded.rows:
        runs = [update_records(folded, [label], status=s) for s in ("leaky", "unverified")]
        for run in (*runs, remove_predictor(folded, label)):
            mean_rank = get_mean_ranks({"a": plain, "b": run})[label]
            assert expected[label] <= mean_rank == (ranks[0][label] + 3) / 2


def test_file_names_are_portable_and_distinct(plain):
    labels = ["Ab", "ab", "a/b", "a b", "../index", "con", "_x", "肺"]
    files = render_site({"..": copy_predictor(plain, labels)})
    paths = [path for path in files if path.startswith("methods/")]
    assert len({path.casefold() for path in paths}) == len(labels)
    assert all(path.count("/") == 1 and path.isascii() and "/_" not in path for path in paths)
    assert "methods/con.html" not in paths
    assert not any(".." in path for path in files)


def test_site_reads_no_scores_and_is_reproducible(plain):
    assert render_site({"a": replace(plain, score_files={})}) == render_site({"a": plain})


def test_site_of_unranked_methods_has_no_diagram(plain):
    files = render_site({"a": update_records(plain, status="leaky")})
    assert b"No method could be ranked" in files["index.html"]
    assert "figures/critical-difference.svg" not in files


def test_site_without_tasks_is_rejected():
    with pytest.raises(mdabench.MdabenchError, match="at least one task"):
        render_site({})


@pytest.mark.parametrize("method_count", [2, 5, 47, 300])
def test_critical_difference_equals_scipy(method_count):
    quantile = studentized_range.ppf(0.95, method_count, np.inf) / np.sqrt(2)
    expected = quantile * np.sqrt(method_count * (method_count + 1) / (6 * 7))
    assert compute_critical_difference(method_count, 7) == pytest.approx(expected, rel=1e-4)


def test_diagram_joins_largest_groups_within_critical_difference():
    ranks = pd.Series([1, 1.5, 2, 2.6, 5], list("abcde"))
    (axes,) = plot_critical_difference(Header("", ""), ranks, 1.2).axes
    bars = [line.get_ydata() for line in axes.lines if line.get_linewidth() == 2]
    assert np.round(bars).tolist() == [[0, 2], [1, 3]]
    assert min(label.get_window_extent().x0 for label in axes.get_yticklabels()) > 0
