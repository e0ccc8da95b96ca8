import sys

import pytest


@pytest.fixture(autouse=True)
def isolate_cache_and_import_path(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(sys, "path", sys.path.copy())
