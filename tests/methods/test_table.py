from pathlib import Path

import pytest

import mdabench
from mdabench_methods import mdabench_predictors, table

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")


def parse_rows(markdown, column_count=7):
    """Return the cells of the table with `column_count` columns, by method name."""
    lines = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in markdown.splitlines())
    rows = [cells for cells in lines if len(cells) == column_count]
    return {name: cells for name, *cells in rows[2:]}


@pytest.fixture(scope="module")
def run_directory(demo, tmp_path_factory):
    labels = ["hdmp", "ndamda-like", "hamda[diffusion=0.5]", "random"]
    directory = tmp_path_factory.mktemp("table") / "run"
    mdabench.run(demo, labels, jobs=1, out=directory)
    return directory


@pytest.mark.slow
def test_shows_the_methods_at_their_defaults_and_the_baseline(run_directory):
    run = mdabench.load_run(run_directory)
    rows = parse_rows(table.format_comparison(run, {"ndamda": 0.25, "hamda": 0.5}))
    published = {name: cells[-1] for name, cells in rows.items()}
    assert published == {"degree": "", "hdmp": "", "ndamda-like": "0.250"}
    auprc = run.board.set_index("predictor").auprc["hdmp"]
    assert rows["hdmp"][:3] == ["score function", "reconstruction", f"{auprc:.3f}"]


def test_rejects_run_with_other_settings(run_directory, capsys):
    with pytest.raises(SystemExit, match="2"):
        table.main(run_directory)
    assert "mdabench run hmdd2" in capsys.readouterr().err


def test_page_lists_every_method_as_declared():
    declared = {
        method.name: [method.category, method.fidelity, "yes" * method.stochastic, method.citation]
        for method in mdabench_predictors()
    }
    assert {name: cells[:3] + cells[4:] for name, cells in parse_rows(PAGE, 6).items()} == declared


def test_page_lists_every_default_size_limit():
    for method in mdabench_predictors():
        if method.max_default_pairs:
            assert f"| `{method.name}` | {method.max_default_pairs:,} pairs |" in PAGE
        if method.max_default_side:
            assert f"| `{method.name}` | {method.max_default_side:,} miRNAs or diseases |" in PAGE
        if limit := method.max_default_associations:
            assert f"| `{method.name}` | {limit:,} known pairs |" in PAGE


@pytest.mark.slow
@pytest.mark.real_data
def test_command_prints_measured_and_published_auprcs(hmdd2, tmp_path, capsys):
    mdabench.run(hmdd2, ["icfmda", "hlpmda"], jobs=1, out=tmp_path / "run")
    table.main(tmp_path / "run")
    rows = parse_rows(capsys.readouterr().out)
    assert {name: cells[-2:] for name, cells in rows.items()} == {
        "hlpmda": ["0.230", "0.226"],
        "icfmda": ["0.229", "0.227"],
        "degree": ["0.204", ""],
    }
    assert rows["hlpmda"][1] == "reconstruction, unverified"


@pytest.mark.real_data
def test_page_has_the_published_auprcs():
    published = {name: f"{auprc:.3f}" for name, auprc in table.read_published_auprcs().items()}
    for name, cells in parse_rows(PAGE, 6).items():
        assert cells[3] == published.get(name.removesuffix("-like"), "")


@pytest.mark.real_data
def test_page_lists_unimplemented_methods():
    implemented = {method.name.removesuffix("-like") for method in mdabench_predictors()}
    remaining = sorted(table.read_published_auprcs().keys() - implemented)
    assert ", ".join(f"`{name}`" for name in remaining) in PAGE.splitlines()
