import ctypes
import errno
import os
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

import mdabench
from tests.execution import support
from tests.execution.markers import requires_posix
from tests.execution.support import (
    DATA,
    FunctionPredictor,
    Hanging,
    Valid,
    is_running,
    read_pids,
    run_tasks,
)

pytestmark = pytest.mark.slow

FAULTS = {
    "exception": (support.raise_error, "ZeroDivisionError: on two lines", "in raise_error"),
    "segfault": (support.raise_segfault, "Segmentation fault", "in raise_segfault"),
    "surviving child": (support.crash_with_live_child, "Abort", "in crash_with_live_child"),
    "sys.exit": (lambda data: sys.exit(0), "called sys.exit(0)", "SystemExit"),
    "os._exit": (lambda data: os._exit(0), "exit status 0", ""),
    "memory kill": (support.kill_self, "lack of memory", ""),
    "allocation": (lambda data: np.ones(2**56), "MemoryError", "Traceback"),
    "KeyboardInterrupt": (support.raise_interrupt, "KeyboardInterrupt", "in raise_interrupt"),
    "input()": (lambda data: input(), "EOFError", ""),
    "shape": (lambda data: data.associations.T, "(36, 48), not miRNAs x diseases", ""),
    "NaN": (lambda data: data.associations * np.nan, "1,728 of 1,728 scores are NaN", ""),
}


@pytest.mark.parametrize(("fault", "reason", "trace"), FAULTS.values(), ids=FAULTS)
@requires_posix
def test_fault_affects_only_its_predictor(fault, reason, trace):
    before, faulty, after = run_tasks([Valid(), FunctionPredictor(fault), Valid()])
    assert (faulty.status, faulty.values) == ("failed", None)
    assert reason in faulty.reason
    assert trace in faulty.traceback
    assert before.status == after.status == "ok"
    np.testing.assert_array_equal(before.values, after.values)


@requires_posix
def test_timeout_kills_process_group_and_reports_traceback(tmp_path):
    hung, after = run_tasks([Hanging(str(tmp_path)), Valid()], timeout="2s")
    assert (hung.status, after.status) == ("timeout", "ok")
    assert "in predict" in hung.traceback
    assert len(read_pids(tmp_path)) == 2
    support.wait_until(lambda: not any(map(is_running, read_pids(tmp_path))))


def test_failed_predictor_is_not_tried_on_its_other_splits(tmp_path):
    def fail(data):
        support.record_pid(tmp_path)
        raise ValueError("no")

    results = run_tasks(support.make_loocv_tasks([FunctionPredictor(fail), Valid()], 5))
    assert [result.status for result in results] == ["failed", "ok"] * 5
    assert len(read_pids(tmp_path)) == 1


def test_output_is_captured_and_bounded(capfd):
    def write_output(data):
        os.write(1, b"1234567\n" * 2**21)
        time.sleep(0.3)
        print("\N{GREEK SMALL LETTER ALPHA} end", file=sys.stderr)
        return data.associations

    verbose, faulty = run_tasks(
        [FunctionPredictor(write_output), FunctionPredictor(support.raise_error)]
    )
    assert verbose.status == "ok"
    assert verbose.output.startswith("[16,677,223 earlier bytes omitted]\n")
    assert verbose.output.endswith("1234567\n\N{GREEK SMALL LETTER ALPHA} end\n")
    assert faulty.output == "about to fail\n"
    assert faulty.traceback.endswith("output:\nabout to fail\n")
    assert capfd.readouterr() == ("", "")


def test_verbose_output_is_prefixed_and_arrives_during_the_fit(tmp_path, monkeypatch):
    def wait_for_host(data):
        print("epoch 1")
        support.wait_until((tmp_path / "received").exists)
        print("no newline", end="")
        return data.associations

    def write(text):
        lines.append(text)
        (tmp_path / "received").touch()

    lines = []
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=write, flush=lambda: None))
    [result] = run_tasks([FunctionPredictor(wait_for_host)], verbose=True)
    assert result.output == "epoch 1\nno newline"
    assert lines == ["[calls] epoch 1\n", "[calls] no newline\n"]


def test_modified_input_does_not_reach_next_predictor():
    def corrupt_inputs(data):
        for array in (data.associations, data.mirna_similarity, data.mirna_kernel):
            ctypes.memset(array.ctypes.data, 0, array.nbytes)
        os.chdir("/")
        np.seterr(all="raise")
        return data.associations

    def observe(data):
        assert os.path.realpath(".") != "/" and np.geterr()["divide"] == "warn"
        return Valid().predict(data)

    def assign(data):
        data.associations[0, 0] = 5

    corrupting, following, refused = run_tasks(
        [FunctionPredictor(corrupt_inputs), FunctionPredictor(observe), FunctionPredictor(assign)]
    )
    assert not corrupting.values.any()
    np.testing.assert_allclose(following.values, Valid().predict(DATA.for_task(0)))
    assert "read-only" in refused.reason


def test_predictor_that_cannot_be_sent_fails_alone():
    unsendable, valid = run_tasks([support.Unpicklable(), Valid()])
    assert "cannot be sent to a worker" in unsendable.reason
    assert valid.status == "ok"


def test_missing_input_skips_predictor():
    class NeedsTissue(Valid):
        requires = ("tissue",)

    def refuse(data):
        raise mdabench.InputUnavailable("needs luck")

    results = run_tasks([NeedsTissue(), FunctionPredictor(refuse)])
    assert [result.status for result in results] == ["skipped", "skipped"]
    assert "tissue" in results[0].reason


def test_full_temporary_directory_is_named_in_the_error(tmp_path, monkeypatch):
    def write_bytes(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("pathlib.Path.write_bytes", write_bytes)
    with pytest.raises(mdabench.MdabenchError, match=f"{tmp_path.name}: No space left"):
        run_tasks([Valid()])
    assert not any(tmp_path.iterdir())
