import inspect
import os
import re
import shutil
import subprocess
import sys
from annotationlib import Format
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.docs.reference import DOCS, PAGES, list_public_members

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EVERY_PAGE = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
# The tutorial installs a package, so it has a test of its own, in a fresh venv.
WITH_EXAMPLES = [
    page
    for page in EVERY_PAGE
    if page.name != "writing-a-plugin.md" and re.search("```(sh|python)\n", page.read_text("utf-8"))
]


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    if page.name == "neural.md":
        pytest.importorskip("torch")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# file: (\S+)\n", code):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(code[named.end() :], encoding="utf-8")
        elif language in ("sh", "python"):
            # A Python block may use the names of those before it.
            script += code * (language == "python")
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", script]
            result = subprocess.run(
                command,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"


@pytest.mark.parametrize("page", EVERY_PAGE, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_lists_every_page():
    readme = EVERY_PAGE[0].read_text("utf-8")
    assert [page.name for page in EVERY_PAGE[1:] if f"docs/{page.name}" not in readme] == [
        "index.md"
    ]


@pytest.mark.parametrize("page", PAGES)
def test_reference_is_current(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "Run python -m tests.docs.reference"


def test_public_functions_document_every_parameter():
    undocumented = [
        f"{name}({parameter})"
        for name, member in list_public_members().items()
        if inspect.isfunction(member)
        for parameter in inspect.signature(member, annotation_format=Format.STRING).parameters
        if not re.search(rf"^ +\**{parameter}: ", member.__doc__, re.MULTILINE)
    ]
    assert undocumented == []


@pytest.mark.slow
def test_notebook_runs(tmp_path):
    notebook = nbformat.read(DOCS.parent / "examples/tutorial.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [*cell.get("outputs", ()) for cell in notebook.cells]
    assert any(
        "w/o sharpening" in output.get("data", {}).get("text/html", "") for output in outputs
    )
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_manual_builds_as_a_searchable_site(tmp_path):
    pytest.importorskip("zensical", reason='needs the extra "docs"')
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(DOCS.parent / "zensical.toml", tmp_path)
    subprocess.run(
        [sys.executable, "-m", "zensical", "build", "--strict"], cwd=tmp_path, check=True
    )
    assert "load_dataset" in (tmp_path / "build/manual/search.json").read_text("utf-8")
    navigation = (tmp_path / "zensical.toml").read_text()
    assert [page.name for page in DOCS.glob("*.md") if page.name not in navigation] == []
