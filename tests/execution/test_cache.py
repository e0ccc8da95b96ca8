import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import mdabench
from mdabench.execution import worker
from mdabench.execution.cache import ArrayStore, get_or_compute
from mdabench.execution.task import Task
from mdabench.filesystem import get_cache_directory
from tests.execution.plugins import load_plugin
from tests.execution.support import DATA, NO_INDICES, PAIRS, make_loocv_tasks, run_tasks

pytestmark = pytest.mark.slow


@pytest.fixture
def started(monkeypatch):
    """Gets an item for each worker process."""
    results, start = [], worker.WorkerProcess
    monkeypatch.setattr(worker, "WorkerProcess", lambda setup: results.append(1) or start(setup))
    return results


def list_cached_flags(results):
    return [result.cached for result in results]


def test_cached_result_is_complete_and_starts_no_worker(tmp_path, started):
    predictor = load_plugin(tmp_path, term="(print('fitted') or 0)")
    [first], [second] = run_tasks([predictor], jobs=8), run_tasks([predictor], jobs=8)
    assert (first.cached, second.cached, len(started)) == (False, True, 1)
    assert first.output == second.output == "fitted\n"
    assert second.inputs_read == {"mirna_similarity"}
    assert (second.seconds, second.peak_mb) == (first.seconds, first.peak_mb)
    np.testing.assert_array_equal(second.values, first.values, strict=True)


def test_only_a_new_predictor_split_or_seed_is_computed(tmp_path):
    old = load_plugin(tmp_path)
    run_tasks([old])
    results = run_tasks(
        [old, replace(old, scale=2), Task(old, PAIRS[:1], 0), Task(old, NO_INDICES, 1)]
    )
    assert list_cached_flags(results) == [True, False, False, False]


def test_no_cache_neither_writes_nor_reads(tmp_path):
    predictor = load_plugin(tmp_path)
    runs = [run_tasks([predictor], cache=cache)[0] for cache in (False, True, False)]
    assert list_cached_flags(runs) == [False, False, False]


def test_failure_is_never_cached(tmp_path, monkeypatch):
    predictor = load_plugin(tmp_path, head="import os", term="int(os.environ['TERM_OF_MINE'])")
    assert run_tasks([predictor])[0].status == "failed"
    monkeypatch.setenv("TERM_OF_MINE", "1")
    assert run_tasks([predictor])[0].status == "ok"


def test_edit_with_same_size_and_second_invalidates_bytecode(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    sibling, second = tmp_path / "quickly_edited.py", 1_700_000_000
    predictor = load_plugin(
        tmp_path, head="def term():\n import quickly_edited as q; return q.X", term="term()"
    )
    for value, moment in ((1, 0.1), (2, 0.9)):
        sibling.write_text(f"X = {value}")
        os.utime(sibling, (second + moment,) * 2)
        assert run_tasks([predictor])[0].values.min() == value
        os.utime(next(tmp_path.glob("__pycache__/quickly*")), (second + 0.5,) * 2)


def test_nothing_is_cached_after_a_file_changes_in_mid_run(tmp_path):
    (weights := tmp_path / "weights").write_text("1")
    term = f"open({str(weights)!r}, 'a').write('0')"
    assert run_tasks([load_plugin(tmp_path, files=repr(str(weights)), term=term)])[0].status == "ok"
    assert mdabench.cache_info().entries == 0


def test_corrupt_entries_are_recomputed(tmp_path):
    tasks = make_loocv_tasks([load_plugin(tmp_path)], 5)
    first = run_tasks(tasks)
    empty, cut, flipped, swapped, valid = (path for _, _, path in ArrayStore().list_entries())
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:500])
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\x01")
    swapped.write_bytes(valid.read_bytes())
    second = run_tasks(tasks)
    assert sum(list_cached_flags(second)) == 1
    np.testing.assert_array_equal([o.values for o in second], [o.values for o in first])
    assert all(list_cached_flags(run_tasks(tasks)))


def test_concurrent_runs_share_the_cache(tmp_path):
    tasks = make_loocv_tasks([load_plugin(tmp_path)], 100)
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(run_tasks, [tasks, tasks])
    np.testing.assert_array_equal([o.values for o in second], [o.values for o in first])
    assert mdabench.cache_info().entries == 100


def test_cache_that_cannot_be_written_does_not_stop_a_run(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path / "file"))
    assert run_tasks([load_plugin(tmp_path)])[0].status == "ok"


def test_get_or_compute_calls_function_once_per_key():
    calls = []

    def get_value(*parts):
        return get_or_compute(parts, lambda: calls.append(parts) or np.array([len(calls)])).item()

    assert [get_value("a", np.ones(2)), get_value("a", np.ones(3)), get_value("a", np.ones(2))] == [
        1,
        2,
        1,
    ]
    assert [get_value(get_value), get_value(get_value)] == [3, 4]


def test_least_recently_used_entries_are_evicted(monkeypatch):
    monkeypatch.setenv("MDABENCH_CACHE_GB", "0.001")
    get_or_compute(["cached"], lambda: np.zeros(10_000))
    for number in range(40):
        get_or_compute([number], lambda: np.zeros(10_000))
        get_or_compute(["cached"], pytest.fail)
    assert 900_000 < mdabench.cache_info().bytes <= 1_000_000

    monkeypatch.setenv("MDABENCH_CACHE_GB", "plenty")
    with pytest.raises(mdabench.MdabenchError, match="MDABENCH_CACHE_GB"):
        mdabench.cache_info()


def test_clear_deletes_results_and_nothing_else(cli):
    get_or_compute(["one"], lambda: np.zeros(3))
    others = [
        get_cache_directory() / name for name in ("data/download.txt", "results/my/notes.txt")
    ]
    for path in others:
        path.parent.mkdir()
        path.touch()
    assert cli("cache", "info").stdout.startswith("1 result,")
    assert cli("cache", "clear").stderr.startswith("Deleted 1 result,")
    assert mdabench.cache_info().entries == 0
    assert all(path.exists() for path in others)


SIMILARITY = """
class Power(mdabench.SimilaritySource):
    name = "power"
    files = {files}

    def compute(self, data):
        return data.mirna_kernel ** float(open("exponent.txt").read())
"""


@pytest.mark.parametrize(("files", "is_cacheable"), [("None", False), ("()", True)])
def test_file_read_by_a_similarity_invalidates_all_results(
    files, is_cacheable, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    predictor = load_plugin(tmp_path, head=SIMILARITY.format(files=files))
    data = replace(DATA, _mirna_similarity=sys.modules[predictor.__module__].Power())
    flags = []
    for exponent in (1, 1, 2):
        (tmp_path / "exponent.txt").write_text(str(exponent))
        # The second fit reuses the similarity of the first, and does not read the file.
        results = run_tasks([predictor, replace(predictor, scale=2)], data)
        expected = DATA.mirna_kernel**exponent @ DATA.associations
        np.testing.assert_allclose([r.values for r in results], [expected, 2 * expected])
        flags += list_cached_flags(results)
    assert flags == [False, False, is_cacheable, is_cacheable, False, False]
