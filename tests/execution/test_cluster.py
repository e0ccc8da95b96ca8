import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress

import pandas as pd
import psutil
import pytest

import mdabench
from mdabench.execution import ExecutionConfig, execute_tasks, executor
from tests.execution import support
from tests.execution.dask_cluster import Cluster
from tests.execution.markers import requires_linux, requires_posix
from tests.execution.plugins import load_plugin, write_plugin
from tests.execution.support import (
    DATA,
    FunctionPredictor,
    Hanging,
    Valid,
    is_running,
    make_loocv_tasks,
    read_pids,
    read_worker_pids,
    run_tasks,
    wait_until,
)

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

DEMO = "demo[mirnas=60,diseases=45]"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, pytestconfig):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
        with Cluster(tmp_path_factory.mktemp("dask")) as started:
            started.add_worker()
            started.add_worker()
            yield started


def run_on_cluster(cluster, tasks, **settings):
    return run_tasks(tasks, jobs=None, scheduler=cluster.address, **settings)


def list_subprocesses(cluster):
    alive = [psutil.Process(worker.pid) for worker in cluster.workers if worker.poll() is None]
    children = [child for one in alive for child in one.children(True) if is_running(child.pid)]
    with suppress(psutil.Error):
        # loky's resource trackers run until the Dask worker exits.
        return [child for child in children if "resource_tracker" not in str(child.cmdline())]
    return children


def test_leaderboard_is_identical_for_any_jobs_and_on_dask(cluster, tmp_path):
    def leaderboard(**where):
        options = {"plugins": [write_plugin(tmp_path)], "protocol": "kfold[folds=3]"}
        run = mdabench.run(DEMO, ["mine", "random"], cache=False, **options, **where)
        assert not run.failed
        return run.board.drop(columns=["seconds", "peak_mb"])

    one = leaderboard(jobs=1)
    pd.testing.assert_frame_equal(leaderboard(jobs=2), one, check_exact=True)
    pd.testing.assert_frame_equal(leaderboard(scheduler=cluster.address), one, check_exact=True)
    wait_until(lambda: not list_subprocesses(cluster))


@requires_posix
def test_dask_workers_survive_crash_and_timeout(cluster, tmp_path):
    results = run_on_cluster(
        cluster,
        [FunctionPredictor(support.raise_segfault), Hanging(str(tmp_path)), Valid()],
        timeout=2,
    )
    assert [result.status for result in results] == ["failed", "timeout", "ok"]
    assert sum(worker.poll() is None for worker in cluster.workers) == 2
    wait_until(lambda: not any(map(is_running, read_pids(tmp_path))))


@requires_linux
def test_killing_a_worker_in_mid_run_loses_nothing(cluster, tmp_path):
    tasks = make_loocv_tasks([Valid(str(tmp_path), 0.2)], 40)
    completed = {}
    with closing(execute_tasks(DATA, tasks, ExecutionConfig(scheduler=cluster.address))) as results:
        completed.update([next(results)])
        wait_until(lambda: len(read_worker_pids(tmp_path)) == 2)
        cluster.workers[0].kill()
        completed.update(results)
    cluster.add_worker()
    assert len(read_worker_pids(tmp_path)) == 2
    expected = run_tasks(make_loocv_tasks([Valid()], 40))
    assert [completed[n].values.tolist() for n in range(40)] == [
        o.values.tolist() for o in expected
    ]
    wait_until(lambda: not any(map(is_running, read_pids(tmp_path))))


@requires_linux
def test_slow_caller_does_not_make_the_cluster_restart_its_processes(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(executor, "BACKLOG_BYTES", 1)
    tasks = make_loocv_tasks([Valid(str(tmp_path), 0.05)], 30)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        for _ in execute_tasks(DATA, tasks, ExecutionConfig(scheduler=cluster.address)):
            client.amm.run_once()
    assert len(read_worker_pids(tmp_path)) <= 2


@requires_posix
def test_killing_the_client_stops_its_tasks(cluster, tmp_path):
    code = (
        "from tests.execution.support import *;"
        f"run_tasks([Hanging({str(tmp_path)!r})], scheduler={cluster.address!r})"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as client:
        try:
            wait_until(lambda: len(read_pids(tmp_path)) == 2)
        finally:
            client.kill()
    wait_until(
        lambda: not list_subprocesses(cluster) and not any(map(is_running, read_pids(tmp_path)))
    )


@requires_linux
def test_results_are_cached_unless_the_cluster_has_other_code(cluster, tmp_path, caplog):
    same = load_plugin(tmp_path / "same")
    assert [run_on_cluster(cluster, [same])[0].cached for _ in range(2)] == [False, True]

    # The declared path is relative to each process, so the worker reads other content.
    other = load_plugin(tmp_path / "other", files='"/proc/self/cmdline"')
    assert run_on_cluster(cluster, [other])[0].status == "ok"
    assert mdabench.cache_info().entries == 1
    assert "differ in file /proc/self/cmdline" in caplog.text


def test_absent_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("mdabench.execution.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(mdabench.MdabenchError, match="Cannot reach a Dask scheduler"):
            run_tasks([Valid()], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


def test_scheduler_that_dies_in_mid_run_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr("mdabench.execution.cluster.CONNECT_SECONDS", 3)
    with Cluster(tmp_path) as cluster:
        cluster.add_worker()
        tasks = make_loocv_tasks([load_plugin(tmp_path)], 200)
        results = execute_tasks(DATA, tasks, ExecutionConfig(scheduler=cluster.address))
        next(results)
        cluster.scheduler.kill()
        with pytest.raises(mdabench.MdabenchError, match="again to resume"):
            list(results)


def test_module_state_does_not_reach_the_next_fit_on_dask(cluster, tmp_path, capfd):
    head = "CALLS = []\ndef count():\n    CALLS.append(print('fit'))\n    return len(CALLS)"
    tasks = make_loocv_tasks([load_plugin(tmp_path, head=head, term="count()")], 5)
    results = run_on_cluster(cluster, tasks, verbose=True)
    assert [result.values.min() for result in results] == [1] * 5
    assert capfd.readouterr().err.count("[mine] fit\n") == 5


@requires_posix
def test_fit_terminated_by_an_expiring_job_is_retried(cluster, tmp_path):
    def terminate_once(data):
        if not read_pids(tmp_path):
            support.record_pid(tmp_path)
            os.killpg(0, signal.SIGTERM)
        return data.associations

    predictor = FunctionPredictor(terminate_once)
    assert run_on_cluster(cluster, [predictor])[0].status == "ok"
    assert len(read_pids(tmp_path)) == 1


def start_local_cluster(directory, monkeypatch, **options):
    monkeypatch.setitem(dask.config.config, "temporary-directory", str(directory))
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=1, threads_per_worker=1, **addresses, **options)


def test_tasks_run_over_tls(tmp_path, monkeypatch):
    pytest.importorskip("cryptography")
    tasks = make_loocv_tasks([load_plugin(tmp_path)], 4)
    with start_local_cluster(tmp_path, monkeypatch, security=True) as cluster:
        assert cluster.scheduler_address.startswith("tls://127.0.0.1:")
        results = execute_tasks(DATA, tasks, ExecutionConfig(scheduler=cluster, cache=False))
        assert [result.status for _, result in results] == ["ok"] * 4


def test_run_survives_replaced_workers_and_stops_without_any(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MDABENCH_WORKER_WAIT", "40s")
    monkeypatch.setattr(executor, "BACKLOG_BYTES", 1)
    tasks = make_loocv_tasks([load_plugin(tmp_path)], 100)
    with start_local_cluster(tmp_path, monkeypatch) as cluster:
        config = ExecutionConfig(scheduler=cluster, cache=False)
        with closing(execute_tasks(DATA, tasks[:12], config)) as results:
            statuses = [next(results)[1].status]
            cluster.scale(0)
            wait_until(lambda: not cluster.scheduler.workers)
            cluster.scale(1)
            assert statuses + [result.status for _, result in results] == ["ok"] * 12

        monkeypatch.setenv("MDABENCH_WORKER_WAIT", "1s")
        results = execute_tasks(DATA, tasks, config)
        next(results)
        cluster.scale(0)
        with pytest.raises(mdabench.MdabenchError, match="has had no worker for 1 s"):
            list(results)
    assert "The last Dask worker has left" in caplog.text
