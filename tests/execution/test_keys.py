import importlib
import sys
import threading
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from mdabench import Similarity
from mdabench.data.similarity_sources import KernelAlone, TrainingMisim
from mdabench.execution import Task
from mdabench.execution.cache import ResultCache
from mdabench.execution.keys import UncacheableError, hash_value
from mdabench.testing import sample_data
from mdabench_baselines import Degree
from tests.execution.plugins import SOURCE, load_plugin
from tests.execution.support import DATA, NO_INDICES, PAIRS, run_tasks


@dataclass(frozen=True)
class Reducer:
    factor: int

    def reduce(self, scores, associations, test_indices):
        return self.factor * scores


def compute_key(predictor, data=DATA, reducer=None):
    importlib.invalidate_caches()
    task = Task(predictor, NO_INDICES, 0, reducer)
    return ResultCache(data, [task])._compute_key(task)


def install_library(directory, name, version):
    (info := directory / f"{name}.dist-info").mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (info / "RECORD").write_text(f"{name}_module.py,,\n{info.name}/RECORD,,\n")
    (directory / f"{name}_module.py").touch()
    return info


def is_cached(predictor):
    importlib.invalidate_caches()
    [result] = run_tasks([predictor])
    assert result.status == "ok", result.traceback
    return result.cached


def test_different_values_have_different_hashes():
    table = pd.DataFrame({"a": ["x", None]})
    values = [
        *(None, "None", b"None", 1, 1.0, True, "1", [1], (1,), {1}, {1: 1}, [[1], 2], [[1, 2]]),
        *(["ab", "c"], ["a", "bc"], np.zeros(2), np.zeros((2, 1)), np.zeros(2, int)),
        *(table, table.fillna("nan"), table.rename(columns={"a": "b"}), table[::-1]),
        *({1: 0, 2: 0}, {2: 0, 1: 0}, frozenset([1]), table.a, table.a[::-1]),
        *(np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0])),
    ]
    assert len({hash_value(value).digest for value in values}) == len(values)


@pytest.mark.parametrize("value", [lambda: 0, np.array([lambda: 0]), threading.Lock()])
def test_unpicklable_value_is_uncacheable(value):
    with pytest.raises(UncacheableError):
        hash_value(value)


def test_key_covers_every_part_of_the_training_data():
    annotations, evidence = DATA._annotations, DATA.evidence
    records = annotations.mirna_records
    variants = [
        DATA,
        replace(DATA, mirnas=DATA.mirnas[::-1]),
        replace(DATA, diseases=DATA.diseases[::-1]),
        replace(DATA, _known=DATA.without(PAIRS[:1])._known),
        replace(DATA, _evidence=evidence.assign(pmid=evidence.pmid + (evidence.index == 9))),
        replace(DATA, _annotations=replace(annotations, mirna_records=records[::-1])),
        replace(DATA, _annotations=replace(annotations, disease_similarities=())),
        replace(DATA, _mirna_similarity=Similarity.unknown(48)),
        replace(DATA, _mirna_similarity=TrainingMisim()),
        replace(DATA, _mirna_similarity=KernelAlone()),
    ]
    assert len({compute_key(Degree(), data) for data in variants} - {None}) == len(variants)
    assert compute_key(Degree(), sample_data()) == compute_key(Degree())


def test_key_covers_source_parameters_and_reducer(tmp_path):
    predictor = load_plugin(tmp_path)
    keys = [
        compute_key(predictor),
        compute_key(replace(predictor, scale=2.0)),
        compute_key(predictor, reducer=Reducer(1).reduce),
        compute_key(predictor, reducer=Reducer(2).reduce),
        compute_key(load_plugin(tmp_path, term="1")),
    ]
    assert len(set(keys) - {None}) == 5
    assert compute_key(load_plugin(tmp_path)) == keys[0]


def test_key_covers_declared_files_and_directories(tmp_path):
    (directory := tmp_path / "weights").mkdir()
    (directory / "layer").write_text("1")
    predictor = load_plugin(tmp_path, files=repr([str(directory), str(tmp_path / "script")]))
    assert compute_key(predictor) is None
    keys = set()
    for name in ("script", "weights/layer", "weights/another"):
        (tmp_path / name).write_text("2")
        keys.add(compute_key(predictor))
    assert len(keys - {None}) == 3


@pytest.mark.parametrize("files", ["None", "5"])
def test_undeclared_or_invalid_files_give_no_key(tmp_path, files):
    assert compute_key(load_plugin(tmp_path, files=files)) is None


def test_key_covers_every_file_of_the_package(tmp_path):
    sys.path.append(str(tmp_path))
    (package := tmp_path / "editable_plugin").mkdir()
    (package / "__init__.py").write_text(SOURCE.format(head="", files="()", term="0"))
    predictor = importlib.import_module("editable_plugin").Mine()
    keys = [compute_key(predictor)]
    for name, text in [
        ("maths.py", "x = 1"),
        ("maths.py", "x = 2"),
        ("a.csv", "1"),
        ("a.csv", "2"),
    ]:
        (package / name).write_text(text)
        keys.append(compute_key(predictor))
    assert len(set(keys) - {None}) == 5
    (tmp_path / "unrelated.py").write_text("x = 1")
    assert compute_key(predictor) == keys[-1]


def test_key_covers_the_host_and_the_built_in_package():
    assert {"package:mdabench", "package:mdabench_baselines"} < hash_value(Degree()).dependencies


@pytest.mark.slow
def test_modules_and_files_read_by_a_fit_invalidate_its_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "near_module.py").write_text("import far_module")
    (tmp_path / "far_module.py").write_text("x = 1")
    (tmp_path / "other").mkdir()
    for path in ("offset.txt", "other/offset.txt"):
        (tmp_path / path).write_text("1")
    term = "__import__('near_module').far_module.x + int(open('offset.txt').read())"
    predictor = load_plugin(tmp_path, term=term)
    assert not is_cached(predictor)
    (tmp_path / "unrelated.py").write_text("x = 1")
    assert is_cached(predictor)
    for name, text in [("far_module.py", "x = 22"), ("offset.txt", "2")]:
        (tmp_path / name).write_text(text)
        assert [is_cached(predictor), is_cached(predictor)] == [False, True]
    monkeypatch.chdir(tmp_path / "other")
    assert run_tasks([predictor])[0].values.min() == 23


@pytest.mark.slow
def test_module_imported_only_in_a_subprocess_invalidates_the_result(tmp_path):
    (script := tmp_path / "script.py").write_text("exit(1)")
    term = f"subprocess.call([sys.executable, {str(script)!r}])"
    predictor = load_plugin(tmp_path, head="import subprocess, sys", term=term)
    assert [is_cached(predictor), is_cached(predictor)] == [False, True]
    script.write_text("exit(2)")
    assert run_tasks([predictor])[0].values.min() == 2


@pytest.mark.slow
def test_only_versions_of_imported_libraries_invalidate_a_result(tmp_path):
    sys.path.append(str(site := tmp_path / "site"))
    info = install_library(site, "direct", 1)
    install_library(site, "indirect", 1)
    (site / "direct_module.py").write_text("import indirect_module")
    predictor = load_plugin(tmp_path / "plugin", head="import direct_module")
    flags = []
    for name, version in [("indirect", 1), ("indirect", 2), ("direct", 2), ("unrelated", 1)]:
        install_library(site, name, version)
        flags.append(is_cached(predictor))
    assert flags == [False, False, False, True]

    (info / "direct_url.json").write_text('{"url": "file:///a/checkout", "dir_info": {}}')
    assert [is_cached(predictor), is_cached(predictor)] == [False, True]
    (site / "direct_module.py").write_text("same_version = 'other code'")
    assert not is_cached(predictor)


def test_built_in_data_and_bound_methods_count_as_trusted():
    assert hash_value([DATA, {1, 2}, TrainingMisim().compute]).is_trusted
    assert not hash_value(Reducer(1).reduce).is_trusted
