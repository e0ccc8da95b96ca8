"""The report in Chromium."""

from dataclasses import replace

import numpy as np
import pytest

import mdabench
from mdabench.resolver import NameResolver
from tests.report.helpers import SPECIAL_NAMES, copy_predictor, list_svg_texts, write_page

pytestmark = pytest.mark.slow

REAL_MIRNAS = ["hsa-mir-210", "hsa-mir-21", "hsa-let-7a", "hsa-mir-203b", "hsa-mir-203a"]
REAL_DISEASES = ["Aging", "Lung Neoplasms", "Alstrom Syndrome", "Amyotrophic Lateral Sclerosis"]
ALIASES = {"disease": {REAL_DISEASES[3]: ["ALS"]}, "mirna": {"hsa-mir-203a": ["hsa-mir-203"]}}
LEADERBOARD = "#leaderboard .table"
LIST_CLIPPED_TEXTS = """() => [...document.querySelectorAll("figure svg")].flatMap((svg) => {
  const edge = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")].map((t) => [t, t.getBoundingClientRect()]);
  const measure = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const meet = (a, b) => measure(a, b, "left", "right") > 1 && measure(a, b, "top", "bottom") > 5;
  return texts
    .filter(([text, box]) => box.left < edge.left || box.right > edge.right
      || box.bottom > edge.bottom || texts.some(([t, other]) => t !== text && meet(box, other)))
    .map(([text]) => `${svg.closest("figure").id}: ${text.textContent}`);
})"""


def get_names(page):
    return page.locator(f"{LEADERBOARD} td.name span").all_inner_texts()


def get_candidates(page):
    rows = page.locator("#candidates tbody tr").all_inner_texts()
    return [tuple(row.split("\t")) for row in rows]


def list_top_unknown(scores, training, names):
    return [names[index] for index in np.argsort(-scores) if not training[index]][:20]


def test_click_sorts_and_second_click_reverses_with_blanks_last(open_page, full):
    page = open_page(full)
    assert get_names(page) == list(full.board["predictor"])
    heading = page.locator(LEADERBOARD).get_by_role("columnheader", name="Local AUROC")
    values = full.board.set_index("predictor")["local_auroc"]
    for order in ("descending", "ascending"):
        heading.click()
        assert heading.get_attribute("aria-sort") == order
        *names, last = get_names(page)
        assert list(values[names]) == sorted(values.dropna(), reverse=order == "descending")
        assert last == "broken"


def test_keyboard_sorts_table(open_page, plain):
    page = open_page(plain)
    page.locator(f"{LEADERBOARD} .scroll").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert get_names(page) == ["degree", "neighbors", "random"]
    page.keyboard.press("Space")
    assert get_names(page) == ["random", "neighbors", "degree"]


def test_disease_lookup_by_mouse(open_page, full):
    page, pairs = open_page(full), full.pairs
    column = int(full.labels.positives.sum(axis=0).argmax())
    disease = pairs.diseases[column]
    page.fill("#query", disease.upper())
    page.locator("#matches").get_by_role("button", name=disease, exact=True).click()
    page.select_option("#predictor", label="=1+1 (u)")
    rows, scores = get_candidates(page), full.scores["=1+1"]
    expected = list_top_unknown(scores[:, column], pairs.training[:, column], pairs.mirnas)
    assert [row[:2] for row in rows] == [(str(n), name) for n, name in enumerate(expected, 1)]
    confirmed = [bool(full.labels.positives[pairs.mirnas.index(name), column]) for name in expected]
    assert ["all" in row[2] for row in rows] == confirmed
    assert f"“all” confirms {sum(confirmed)} of 20" in page.inner_text("#lookup-summary")


def test_mirna_lookup_by_keyboard(open_page, full):
    page, pairs = open_page(full), full.pairs
    page.focus("#query")
    page.keyboard.type(pairs.mirnas[0][:-1])
    for key in ("Tab", "ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    button = page.locator("#matches button").nth(1)
    assert button.get_attribute("aria-pressed") == "true"
    index, label = pairs.mirnas.index(button.inner_text()), full.board["predictor"][1]
    expected = list_top_unknown(full.scores[label][index], pairs.training[index], pairs.diseases)
    assert [name for _, name, _ in get_candidates(page)] == expected


@pytest.fixture(scope="module")
def named_page(dataset, tmp_path_factory):
    """A report with real names, aliases, borrowed labels and a predictor whose scores all tie."""
    diseases = [*REAL_DISEASES, *dataset.diseases[len(REAL_DISEASES) :]]
    mirnas = [*REAL_MIRNAS, *(f"hsa-mir-{9000 + n}" for n in range(80 - len(REAL_MIRNAS)))]
    positives = dataset.labels["all"].positives.copy()
    positives[:, 0], positives[:, 1] = ~dataset.associations[:, 0], False
    borrowed = {"Aging": ["Colorectal Carcinoma"]}
    labels = {"all": replace(dataset.labels["all"], positives=positives, borrowed=borrowed)}
    own = mdabench.Dataset("own", mirnas, diseases, dataset.associations, labels)
    run = mdabench.run(own, "random", scores={"constant": np.ones(own.shape)}, jobs=1)
    run = replace(run, info=replace(run.info, aliases=ALIASES))
    return write_page(run, tmp_path_factory.mktemp("named"))


def test_search_resolves_names_like_predict(open_page, named_page):
    page = open_page(named_page)
    expected = {
        "lung cancer": "Lung Neoplasms",
        "neoplasms, lung": "Lung Neoplasms",
        "lnug neoplams": None,
        "lung neoplams": "Lung Neoplasms",
        "cancer of the lung": "Lung Neoplasms",
        "ALS": "Amyotrophic Lateral Sclerosis",
        "alst": "Alstrom Syndrome",
        "agging": "Aging",
        "miR-21-5p": "hsa-mir-21",
        "hsa-miR-21*": "hsa-mir-21",
        "MIR21": "hsa-mir-21",
        "mir-210": "hsa-mir-210",
        "let7a-1-3p": "hsa-let-7a",
        "miR-203": "hsa-mir-203a",
        "miR-211": None,
    }
    resolver = NameResolver(REAL_MIRNAS, REAL_DISEASES, ALIASES["disease"])
    for query, name in expected.items():
        if name not in REAL_MIRNAS:
            assert next(iter(resolver.search_diseases(query)), None) == name
        elif query != "miR-203":  # A former name, for which the resolver needs miRBase.
            assert resolver.match_mirnas([query])[0].mirna == name
        page.fill("#query", query)
        assert page.inner_text("#lookup-summary").startswith(f"{name}: " if name else "No "), query


def test_lookup_reports_borrowed_labels_missing_coverage_and_ties(open_page, named_page, dataset):
    page = open_page(named_page)
    page.select_option("#predictor", label="random")
    page.fill("#query", "Aging")
    assert "labels for this disease are those of Colorectal" in page.inner_text("#lookup-summary")
    assert [row[2] for row in get_candidates(page)] == [""] * 20
    page.fill("#query", "Lung Neoplasms")
    assert page.inner_text("#lookup-summary").endswith("“all” does not cover this disease.")
    page.select_option("#predictor", label="constant (u)")
    tie_size = np.count_nonzero(~dataset.associations[:, 1])
    assert f"its top {tie_size} candidates the same score" in page.inner_text("#lookup-summary")
    assert page.locator("#candidates").is_hidden()


def test_controls_match_content_after_back(open_page, plain):
    page = open_page(plain)
    page.select_option("#predictor", label="random")
    page.select_option("#trace", label="random")
    page.goto("about:blank")
    page.go_back()
    name = page.locator("#predictor option:checked").text_content()
    assert f" of {name}." in page.inner_text("#lookup-summary")
    page.wait_for_function("""() =>
      Boolean(document.getElementById("trace").value) === Boolean(document.querySelector(".traced"))
    """)


def test_search_without_match_shows_message(open_page, plain):
    page = open_page(plain)
    assert get_candidates(page)
    page.fill("#query", "<b>zzzz")
    expected = "No disease or miRNA of this run matches “<b>zzzz”."
    assert page.inner_text("#lookup-summary") == expected
    assert page.locator("#candidates").is_hidden()


def test_special_characters_in_labels_stay_text(open_page, full):
    page = open_page(full)
    assert set(SPECIAL_NAMES) <= set(get_names(page))
    assert page.inner_text("#findings dd").startswith("<script> ")
    assert "<b>no</b> result" in page.inner_text(".warnings")
    assert "<script>" in page.inner_text("blockquote")
    assert "<script> (u)" in page.locator("#figure-leaderboard text").all_text_contents()
    assert page.locator("#audits summary").all_inner_texts() == [f"{n} (u)" for n in SPECIAL_NAMES]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_special_characters_in_diseases_stay_text(open_page, dataset, tmp_path):
    diseases = [SPECIAL_NAMES[-1], "Sjögren's <!-- syndrome", "肺癌", *dataset.diseases[3:]]
    own = mdabench.Dataset("<i>&", dataset.mirnas, diseases, dataset.associations, dataset.labels)
    page = open_page(mdabench.run(own, "random", out=tmp_path / "run", jobs=1))
    for query, disease in zip(["onerror", "sjogrens", "肺"], diseases, strict=False):
        page.fill("#query", query)
        assert page.inner_text("#lookup-summary").startswith(f"{disease}: ")
    assert page.inner_text("h1").endswith("<i>&")


def test_traced_curve_is_highlighted_and_has_legend_entry(open_page, full):
    page = open_page(full)
    page.select_option("#trace", label="neighbors")
    index = list(full.board["predictor"]).index("neighbors")
    assert page.get_attribute("#figure-roc .traced", "class") == f"curve-{index} traced"
    expected = f"{full.board['auroc'][index]:.3f} neighbors"
    assert page.inner_text("#figure-roc .trace-legend") == expected
    page.select_option("#trace", label="none")
    assert page.locator(".traced, .tracing, .trace-legend:visible").count() == 0


def test_figures_download_from_page_without_its_directory(open_page, plain, tmp_path):
    page, contents = open_page(write_page(plain, tmp_path)), {}
    for extension in ("svg", "pdf"):
        with page.expect_download() as download:
            page.click(f"#figure-roc a[download$={extension}]")
        assert download.value.suggested_filename == f"roc.{extension}"
        contents[extension] = download.value.path().read_bytes()
    assert "False positive rate" in list_svg_texts(contents["svg"])
    assert contents["pdf"] == (plain.directory / "figures/roc.pdf").read_bytes()


@pytest.mark.parametrize("width", [360, 1200])
def test_only_tables_and_figures_scroll_sideways_and_show_hint(open_page, full, width):
    page = open_page(full, width)
    page.evaluate("document.querySelectorAll('details').forEach((part) => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.wait_for_function("""() => [...document.querySelectorAll(".scroll")].every((region) =>
      region.scrollWidth > region.clientWidth + 1 === !region.previousElementSibling.hidden
    )""")
    assert width > 360 or page.locator(f"{LEADERBOARD} .scroll-hint").is_visible()


def test_figure_texts_are_not_clipped_or_overlapping(open_page, full, tmp_path):
    labels = [f"a-method-with-a-long-name[first=0.25,second={n}]" for n in range(70)]
    for source in (full, write_page(copy_predictor(full, labels), tmp_path)):
        page = open_page(source)
        # The widest font that a viewer may substitute.
        page.add_style_tag(content="text { font-family: 'DejaVu Sans' !important }")
        assert page.evaluate(LIST_CLIPPED_TEXTS) == []
