import shutil
from pathlib import Path

import pytest

import mdabench
from mdabench.evaluation.leakage import LeakRule, LeakStatus
from tests.report.helpers import DEMO, SPECIAL_NAMES, Broken, Leaky, Neighbors, create_scores


@pytest.fixture(scope="session")
def dataset():
    return mdabench.load_dataset(DEMO)


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """A saved run without analyses. Tests that write take `copy` instead."""
    out = tmp_path_factory.mktemp("plain") / "run"
    return mdabench.run(DEMO, [Neighbors, "random"], out=out, jobs=1)


@pytest.fixture
def copy(plain, tmp_path):
    return mdabench.load_run(shutil.copytree(plain.directory, tmp_path / "my run"))


@pytest.fixture(scope="session")
def folded():
    return mdabench.run(
        DEMO,
        [Neighbors, "random"],
        protocol="kfold[folds=3]",
        mirna_similarity="misim-train",
        jobs=1,
    )


@pytest.fixture(scope="session")
def full(dataset, tmp_path_factory):
    """Special characters in names, a leaky and a failed predictor, and every analysis."""
    out = tmp_path_factory.mktemp("full") / "run"
    scores = {name: create_scores(dataset, 4 - 0.6 * n, n) for n, name in enumerate(SPECIAL_NAMES)}
    with pytest.MonkeyPatch.context() as patch:
        # The report is drawn once, at the end.
        patch.setattr("mdabench.api.saving.render_report", lambda *_, **__: {"report.html": b""})
        # The score files stand in for good predictors, and are made from the test labels.
        patch.setattr(LeakRule, "check_stored_scores", lambda *_: LeakStatus())
        run = mdabench.run(DEMO, [Neighbors, Leaky, Broken], scores=scores, out=out, jobs=1)
        mdabench.analyze(run)
        mdabench.ensemble(run, ["max-min", "rank"], rounds=3)
        mdabench.ensemble(run, rounds=2, labels="causal")
        mdabench.swap(DEMO, Neighbors, ["misim-train", "misim-oracle"], out=out, jobs=1)
    mdabench.write_report(out)
    return mdabench.load_run(out)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """Open a page, or a run's report. A console message, dialog or other request fails the test."""
    context, problems = browser.new_context(), []

    def open_url(source, width=1200):
        url = (source if isinstance(source, Path) else source.directory / "report.html").as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url == url or problems.append(request.url))
        page.goto(url)
        return page

    yield open_url
    context.close()
    assert problems == []
