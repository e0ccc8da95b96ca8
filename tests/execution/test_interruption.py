import os
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import mdabench
from tests.execution.markers import requires_linux, requires_posix
from tests.execution.plugins import write_plugin
from tests.execution.support import is_running, wait_until

pytestmark = pytest.mark.slow

DEMO = "demo[mirnas=60,diseases=45]"
#: While HANG is set, the row with scale 3 starts a child and then holds the interpreter lock.
HANG = """
import ctypes, os, pathlib, subprocess

def hang(scale):
    if scale == 3 and "HANG" in os.environ:
        subprocess.Popen(["sleep", "300"])
        pathlib.Path(os.environ["HANG"]).touch()
        ctypes.PyDLL(None).sleep(300)
    return 0
"""


@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, getattr(signal, "SIGKILL", None)], ids=["Ctrl-C", "kill -9"]
)
@requires_linux
def test_interrupted_run_cleans_up_and_resumes(signal_number, tmp_path):
    plugin, rows = write_plugin(tmp_path, head=HANG, term="hang(self.scale)"), "mine[scale=1|2|3]"
    (scratch := tmp_path / "scratch").mkdir()
    host = subprocess.Popen(
        [sys.executable, "-m", "mdabench", "run", DEMO, "--plugin", plugin, "-p", rows, "-j", "1"],
        env=os.environ | {"HANG": str(tmp_path / "hanging"), "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until((tmp_path / "hanging").exists)
        descendants = [child.pid for child in psutil.Process(host.pid).children(recursive=True)]
        os.killpg(host.pid, signal_number)
        assert b"Traceback" not in host.communicate(timeout=30)[1]
    finally:
        host.kill()
    assert host.returncode in (130, -signal.SIGKILL)
    # The worker, its fork, the subprocess, its watchdog and the two resource trackers of loky.
    assert len(descendants) == 6
    wait_until(lambda: not any(map(is_running, descendants)), seconds=10)
    assert not any(scratch.iterdir())

    resumed, fresh = (mdabench.run(DEMO, rows, plugins=[plugin], jobs=1, cache=c) for c in (1, 0))
    cached = resumed.splits.query("cached").predictor
    assert set(cached) == {"mine", "mine[scale=2.0]"}
    timings = ["seconds", "peak_mb", "cached"]
    pd.testing.assert_frame_equal(
        *(run.board.drop(columns=timings) for run in (resumed, fresh)), check_exact=True
    )


@requires_posix
def test_crash_exits_with_1_and_saves_traceback(tmp_path, cli):
    plugin = write_plugin(tmp_path, head="import ctypes", term="ctypes.string_at(0)")
    done = cli("run", DEMO, "--plugin", plugin, "-p", "mine", "--out", "out")
    assert done.returncode == 1
    leaderboard = pd.read_csv(tmp_path / "out/leaderboard.csv", index_col="predictor")
    assert leaderboard.status.to_dict() == {"degree": "ok", "mine": "failed"}
    assert "in predict" in (tmp_path / "out/errors/mine.txt").read_text()
