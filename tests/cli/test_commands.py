import csv
import io
import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

import mdabench
from mdabench.cli.options import parse_named_paths
from tests.test_registry import PLUGIN

pytestmark = pytest.mark.slow

SMALL = "demo[mirnas=60,diseases=45]"


def test_demo_leaderboard_is_ok_and_fits_the_terminal(cli, tmp_path):
    result = cli("run", SMALL, "--out", "out")
    assert result.returncode == 0, result.stderr
    assert "SIMULATED" in result.stdout and "Saved in" not in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 100
    rows = list(csv.DictReader(io.StringIO(cli("leaderboard", "out", "--format", "csv").stdout)))
    statuses = {row["predictor"]: row["status"] for row in rows if row["status"] != "ok"}
    assert statuses == {"hlpmda": "unverified", "cnmda-like": "unverified"} and len(rows) == 47
    assert all(f" {row['predictor']} " in result.stdout for row in rows)
    assert len(json.loads(cli("compare", "out", "degree", "--format", "json").stdout)) == 46
    assert (tmp_path / "out/report.html").is_file()


def test_failed_predictor_exits_1_and_the_rest_is_written(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.replace("return data.", "return data.no_such_"))
    result = cli("run", SMALL, "--plugin", "mine.py", "-p", "neighbors", "--out", "out")
    assert result.returncode == 1
    assert "failed: neighbors: AttributeError" in result.stdout
    assert "in predict" in (tmp_path / "out/errors/neighbors.txt").read_text()
    assert (tmp_path / "out/scores/degree.parquet").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "hmd2"], "Did you mean 'hmdd2'"),
        (["run", "demo", "-p", "mdhig"], "Did you mean 'mdhgi'"),
        (["run", "demo", "-p", "mdhgi[edge_weight=heavy]"], "must be a finite number"),
        (["run", "demo", "--labels", "casual"], "Did you mean 'causal'"),
        (["run", "demo", "--mirna-similarity", "misim-trian"], "Did you mean 'misim-train'"),
        (["run", "demo", "--scores", "scores.csv"], "NAME=PATH"),
        (["run", "missing.tsv"], "missing.tsv"),
        (["run", "demo", "--seed", "1", "--seed=2"], "--seed takes one value"),
        (["run", "demo", "--seeds", "0"], "--seeds must be"),
        (["leaderboard", "."], "has no run.json"),
    ],
)
def test_user_error_prints_one_line_and_exits_with_status_2(cli, arguments, message):
    result = cli(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and len(result.stderr.splitlines()) == 1


def test_damaged_data_is_an_error_and_never_the_simulation(cli, tmp_path):
    (tmp_path / "hmdd2").mkdir()
    (tmp_path / "hmdd2/associations.txt").write_text("edited")
    result = cli("run", "hmdd2", MDABENCH_DATA=str(tmp_path))
    assert (result.returncode, result.stdout) == (2, "")
    assert "wrong checksum" in result.stderr
    assert "wrong checksum" in cli("data", "list", MDABENCH_DATA=str(tmp_path)).stdout


@pytest.mark.real_data
def test_data_fetch_builds_a_complete_directory(cli, tmp_path):
    assert cli("data", "fetch", "copy").returncode == 0
    listed = json.loads(cli("data", "list", "--format", "json", MDABENCH_DATA="copy").stdout)
    assert {file["state"] for file in listed} == {"verified", "absent (optional)"}


def test_plugins_marks_reconstructions(cli):
    records = cli("plugins").stdout.splitlines()
    assert "reconstruction" in next(record for record in records if " pbmda " in record)
    assert max(map(len, records)) <= 100
    assert sum("36 score files" in record for record in records) == 1
    expanded = cli("plugins", "--expand").stdout
    assert "36 score files" not in expanded
    assert len(set(re.findall(r"\S+-published", expanded))) == 36


def test_help_truncates_no_summary(cli):
    commands = cli("--help", COLUMNS="80").stdout.partition("Commands:")[2]
    assert "ensemble" in commands and "..." not in commands


def test_help_imports_nothing_heavy():
    code = "import sys, mdabench.cli.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "rich.console"} & set(modules)


def test_leaderboard_with_intervals_does_not_import_scipy(tmp_path):
    mdabench.run("demo", "random", out=tmp_path / "run")
    command = [sys.executable, "-Ximporttime", "-m", "mdabench", "leaderboard", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "95% interval" in result.stdout
    assert "scipy" not in result.stderr


def test_score_files_name_and_options_may_hold_equals_signs(tmp_path):
    path = tmp_path / "scores.csv"
    path.touch()
    assert parse_named_paths([f"a=b={path}[sheet=2]", f"=1+1={path}"]) == {
        "a=b": f"{path}[sheet=2]",
        "=1+1": str(path),
    }


def test_version(cli):
    assert cli("--version").stdout == f"mdabench {version('mdabench')}\n"


def test_piped_output_is_utf8_under_a_legacy_code_page(cli):
    result = cli("run", SMALL, "-p", "degree", PYTHONIOENCODING="cp1252")
    assert result.returncode == 0 and "\N{BOX DRAWINGS LIGHT HORIZONTAL}" in result.stdout


@pytest.mark.parametrize(
    ("error", "message"),
    [("MemoryError()", "Out of memory"), ("OSError(28, '', 'f')", "No space left on device: 'f'")],
)
def test_failure_to_save_names_the_cause_and_prints_the_leaderboard(cli, tmp_path, error, message):
    fault = f"from mdabench.runs import storage as s\ndef f(*_): raise {error}\ns.write_run = f"
    (tmp_path / "fault.py").write_text(PLUGIN + fault)
    result = cli("run", SMALL, "--plugin", "fault.py", "-p", "degree", "--out", "out")
    assert result.returncode == 2 and "degree" in result.stdout
    assert message in result.stderr and "Traceback" not in result.stderr
