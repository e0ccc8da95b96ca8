import types

import pytest

import mdabench
from mdabench.reading import read_scores
from tests.reading.examples import CATALOG, DATA, TREE


def build_reference_plugin(tree=lambda: TREE, catalog=lambda: CATALOG):
    """A plugin that answers before the installed one, which would download."""
    return types.SimpleNamespace(
        mdabench_disease_tree=mdabench.hookimpl(lambda: tree()),
        mdabench_mirna_catalog=mdabench.hookimpl(lambda: catalog()),
    )


@pytest.fixture(scope="session")
def registry():
    return mdabench.Registry([build_reference_plugin()])


@pytest.fixture(scope="session")
def offline():
    def raise_unreachable():
        raise mdabench.DataUnreachable("The file cannot be downloaded.")

    return mdabench.Registry([build_reference_plugin(raise_unreachable, raise_unreachable)])


@pytest.fixture
def save(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(registry, save):
    """Scores from the content of a file, or from any source."""

    def scores(source, data=DATA, **options):
        source = save(source) if isinstance(source, str | bytes) else source
        return read_scores(source, data, plugins=registry, **options)

    return scores


@pytest.fixture
def load(registry, save):
    """A dataset from the content of a training file and of a test file."""

    def dataset(source, test=None, **options):
        source = save(source, "pairs.txt") if isinstance(source, str | bytes) else source
        test = save(test, "test.txt") if isinstance(test, str | bytes) else test
        return mdabench.load_dataset(source, test, **({"plugins": registry} | options))

    return dataset
