import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import mdabench
from mdabench.evaluation.leakage import LeakRule, LeakStatus

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

if os.environ.get("MDABENCH_DATA"):
    # Tests change directory.
    os.environ["MDABENCH_DATA"] = str(Path(os.environ["MDABENCH_DATA"]).resolve())


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("MDABENCH_DATA"):
        pytest.skip("needs real data: set MDABENCH_DATA to a directory from `mdabench data fetch`")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("MDABENCH_NO_SKIPS") and "gpu" not in item.keywords:
        report.outcome = "failed"
        report.longrepr = f"No test may skip here, but: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MDABENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def demo():
    return mdabench.load_dataset("demo[mirnas=60,diseases=45]")


@pytest.fixture(scope="session")
def hmdd2():
    return mdabench.load_dataset("hmdd2")


@pytest.fixture(scope="session")
def hmdd32():
    return mdabench.load_dataset("hmdd32")


@pytest.fixture(scope="session")
def beside_data():
    """Resolve a path beside the data directory, and skip the test if it is absent."""

    def resolve_path(name):
        path = Path(os.environ["MDABENCH_DATA"]).parent / name
        if not path.exists():
            pytest.skip(f"needs {name} beside the data directory")
        return path

    return resolve_path


@pytest.fixture
def cli(tmp_path):
    """Run the command line in a new process, in an empty directory."""

    def invoke(*arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "mdabench", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "100"} | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    return invoke


@pytest.fixture(scope="module")
def trust_score_files():
    """Rank stored scores that were made from the test labels, as stand-ins for good predictors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LeakRule, "check_stored_scores", lambda *_: LeakStatus())
        yield
