import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

from tests.docs.test_pages import BLOCK
from tests.execution.markers import requires_posix

pytestmark = pytest.mark.slow


def create_environment(directory):
    """A venv that borrows this one's packages, so that pip needs no index."""
    venv.create(directory)
    packages = Path(sysconfig.get_path("purelib", vars={"base": directory}))
    lines = [f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()]
    (packages / "borrowed.pth").write_text("".join(lines))
    for tool in ("mdabench", "pip", "pytest"):
        (directory / "bin" / tool).write_text(f'#!/bin/sh\nexec python -P -m {tool} "$@"\n')
        (directory / "bin" / tool).chmod(0o755)
    return os.environ | {
        "PATH": os.pathsep.join([str(directory / "bin"), os.environ["PATH"]]),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one the other way round
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }


@requires_posix
def test_tutorial_produces_a_leaderboard(tmp_path, pytestconfig):
    environment = create_environment(tmp_path / "venv")
    (directory := tmp_path / "empty").mkdir()
    page = (pytestconfig.rootpath / "docs/writing-a-plugin.md").read_text("utf-8")
    for language, code in BLOCK.findall(page):
        if named := re.match(r"# file: (\S+)\n", code):
            (directory / named[1]).write_text(code[named.end() :])
        elif language in ("sh", "python"):
            command = ["bash", "-ec", code] if language == "sh" else ["python", "-c", code]
            done = subprocess.run(
                command, cwd=directory, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    leaderboard = pd.read_csv(directory / "results/leaderboard.csv", index_col="predictor")
    assert leaderboard.status["shared-diseases"] == "ok"
    assert leaderboard.auprc["shared-diseases"] != leaderboard.auprc["shared-diseases[power=0.5]"]


def test_example_plugin_passes_its_own_tests(pytestconfig):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"],
        cwd=pytestconfig.rootpath / "plugins/example",
        capture_output=True,
        text=True,
    )
    assert "2 passed" in done.stdout, done.stdout
