import io

import pandas as pd
import pytest

from mdabench import MdabenchError, Registry
from tests.execution.markers import requires_posix
from tests.execution.plugins import load_plugin, write_plugin
from tests.execution.support import run_tasks

pytestmark = pytest.mark.slow

UNPICKLABLE = """
import functools, threading
import beside_one
print("loading")
LOCK = threading.Lock()

@functools.cache
def shift():
    import beside_two
    with LOCK:
        return beside_one.VALUE + beside_two.VALUE
"""


def test_plugin_file_may_import_siblings_and_hold_anything(tmp_path, capsys):
    (tmp_path / "beside_one.py").write_text("VALUE = 100")
    (tmp_path / "beside_two.py").write_text("VALUE = 20")
    [result] = run_tasks([load_plugin(tmp_path, head=UNPICKLABLE, term="shift()")])
    assert result.values.min() == 120
    assert capsys.readouterr().out == ""


def test_worker_runs_the_file_as_it_was_loaded(tmp_path):
    predictor = load_plugin(tmp_path, term="7")
    (tmp_path / "mine.py").unlink()
    assert run_tasks([predictor])[0].values.min() == 7


def test_shadowed_sibling_module_is_rejected(tmp_path):
    paths = [write_plugin(tmp_path / name, head="import shared_model") for name in "ab"]
    for path in paths:
        path.with_name("shared_model.py").touch()
    Registry(paths[:1])
    with pytest.raises(
        MdabenchError, match=r"b/shared_model.py is shadowed by .*a/shared_model.py"
    ):
        Registry(paths[1:])


@pytest.mark.parametrize(
    ("head", "message"),
    [("1 / 0", "line 4: ZeroDivisionError"), ("raise SystemExit", "SystemExit"), ("def", "Syntax")],
)
def test_broken_file_is_one_clear_error_every_time(tmp_path, head, message):
    for _ in range(2):
        with pytest.raises(MdabenchError, match=message):
            load_plugin(tmp_path, head=head)


def test_installed_plugin_that_fails_to_import_breaks_no_command(tmp_path, cli):
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mdabench]\nbroken = broken_plugin\n")
    (tmp_path / "broken_plugin.py").write_text("import a_library_that_is_missing")
    done = cli("run", "demo[mirnas=60,diseases=45]", "-p", "degree", PYTHONPATH=str(tmp_path))
    assert done.returncode == 0
    assert "degree" in done.stdout
    assert "broken:broken failed to load" in done.stderr


POOLS = """
import concurrent.futures, functools, multiprocessing

@functools.cache
def double(value):
    return Box(2 * value)

@dataclass
class Box:
    value: int

def sum_in_pools():
    with multiprocessing.Pool(1) as pool:
        first = pool.apply(double, (1,))
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
        return first.value + executor.submit(double, 10).result().value
"""
NOISE = """
import ctypes, os, subprocess, sys
print("from print")
print("from the original stream", file=sys.__stdout__)
os.write(1, b"from the descriptor\\n")
ctypes.CDLL(None).puts(b"from C")
subprocess.run(["echo", "from a subprocess"])
"""
CLOSING = """
import io, os, sys
import mdabench
mdabench_predictors = mdabench.hookimpl(lambda: [])
sys.stderr = io.TextIOWrapper(sys.stderr.buffer)
sys.stdout.close()
os.close(1)
"""


def test_plugin_file_may_use_process_pools(tmp_path):
    [result] = run_tasks([load_plugin(tmp_path, head=POOLS, term="sum_in_pools()")], timeout=120)
    assert result.status == "ok", result.traceback
    assert result.values.min() == 22


@requires_posix
def test_import_time_output_and_closed_streams_do_not_affect_results(tmp_path, cli):
    plugin = write_plugin(tmp_path, head=NOISE, term="(print('fitted') or 0)")
    arguments = ["demo[mirnas=60,diseases=45]", "--plugin", plugin, "-p", "mine", "-j", "1"]
    (closing := tmp_path / "closing.py").write_text(CLOSING)
    (info := tmp_path / "noisy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: noisy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mdabench]\nnoisy = noisy_plugin\n")
    (tmp_path / "noisy_plugin.py").write_text(NOISE + CLOSING)
    environment = {"PYTHONUNBUFFERED": "", "PYTHONPATH": str(tmp_path)}
    done = cli("run", "--plugin", closing, *arguments, "--format", "csv", **environment)
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(io.StringIO(done.stdout)).status.tolist() == ["ok", "ok"]
    # The installed plugin closes the descriptor before its C buffer is flushed.
    assert sum(line.startswith("from ") for line in done.stderr.splitlines()) == 5 + 4
