import hashlib
import http.server
import socket
import threading
from dataclasses import replace

import pytest

import mdabench
from mdabench.data import download

CONTENT = b"1\t2\n"


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves CONTENT at `server.file_path`, after one response for each of `server.faults`."""

    def do_GET(self):
        self.server.requests.append(self.path)
        status = 200 if self.path == self.server.file_path else 404
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "slow":
            self.server.finished.wait()
        if fault in ("slow", "disconnect"):
            return
        self.send_response(fault if isinstance(fault, int) else status)
        if fault == 429:
            self.send_header("Retry-After", "7")
        if fault != "truncated-without-length":
            self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:2] if str(fault).startswith("truncated") else CONTENT)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def delays(monkeypatch):
    seconds = []
    monkeypatch.setattr(download, "sleep", seconds.append)
    return seconds


@pytest.fixture
def server(tmp_path, monkeypatch, delays):
    """A loopback server, with an empty cache and no data directory."""
    monkeypatch.delenv("MDABENCH_DATA", raising=False)
    monkeypatch.delenv("MDABENCH_MIRROR", raising=False)
    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.file_path, server.faults, server.requests = "/owner/pairs.txt", [], []
        server.finished = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def remote(server):
    checksum = hashlib.sha256(CONTENT).hexdigest()
    return mdabench.RemoteFile("set/pairs.txt", server.url + server.file_path, checksum)


@pytest.mark.slow
def test_file_is_downloaded_once(server, remote, tmp_path):
    assert remote.fetch().read_bytes() == CONTENT
    assert remote.fetch() == tmp_path / "cache/data/set/pairs.txt"
    assert len(server.requests) == 1


def test_download_with_wrong_checksum_is_discarded(remote):
    with pytest.raises(mdabench.MdabenchError, match="wrong checksum"):
        replace(remote, checksum="0" * 64).fetch()
    assert remote.local() is None


def test_data_directory_is_used_offline(server, remote, tmp_path, monkeypatch):
    path = remote.fetch(tmp_path / "offline")
    monkeypatch.setenv("MDABENCH_DATA", str(tmp_path / "offline"))
    assert remote.fetch() == path
    assert remote.fetch(tmp_path / "copy").read_bytes() == CONTENT
    path.write_bytes(b"edited")
    with pytest.raises(mdabench.MdabenchError, match=r"wrong checksum.*Delete it"):
        remote.fetch()
    assert path.read_bytes() == b"edited" and len(server.requests) == 1


@pytest.mark.parametrize("fault", [500, 503, "disconnect", "truncated", "truncated-without-length"])
def test_transient_failure_is_retried_with_backoff(server, remote, delays, fault):
    server.faults = [fault] * 3
    assert remote.fetch().read_bytes() == CONTENT
    assert delays == [1, 2, 4]


@pytest.mark.slow
def test_slow_start_is_retried(server, remote, delays, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (5, 0.3))
    server.faults = ["slow"]
    assert remote.fetch().read_bytes() == CONTENT
    assert delays


def test_retry_after_header_is_honored(server, remote, delays):
    server.faults = [429]
    remote.fetch()
    assert delays == [7]


def test_persistent_failure_reports_cause_and_attempts(server, remote):
    server.faults = [503] * 5
    with pytest.raises(mdabench.DataUnreachable, match=r"HTTP 503.*5 times; try again later"):
        remote.fetch()


def test_permanent_failure_is_not_retried(remote, delays):
    with pytest.raises(mdabench.DataUnreachable, match=r"HTTP 404.*MDABENCH_MIRROR.*fetch DIR"):
        replace(remote, url=remote.url + ".absent").fetch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(mdabench.DataUnreachable, match=r"no connection.*MDABENCH_DATA=DIR"):
            replace(remote, url=f"http://127.0.0.1:{closed.getsockname()[1]}/x").fetch()
    assert not delays


@pytest.mark.parametrize("path", ["/mirror/owner/pairs.txt", "/mirror/set/pairs.txt"])
def test_mirror_replaces_the_upstream_host(server, remote, monkeypatch, path):
    server.file_path = path
    monkeypatch.setenv("MDABENCH_MIRROR", f"{server.url}/mirror/")
    assert remote.fetch().read_bytes() == CONTENT
    assert "/owner/pairs.txt" not in server.requests


def test_git_blob_checksum_is_verified(remote):
    # From `git hash-object`.
    checksum = "9874d6464ab77343909fd7596b03760151050f10"
    pinned = replace(remote, checksum=checksum, algorithm="git-blob-sha1")
    assert pinned.fetch().read_bytes() == CONTENT


def test_parsed_file_is_cached_and_still_verified(remote, tmp_path):
    calls = []

    @download.cache_on_disk([remote])
    def parse():
        calls.append(None)
        return remote.fetch().read_text().split()

    assert parse() == parse() == ["1", "2"] and len(calls) == 1
    (entry,) = (tmp_path / "cache/parsed").iterdir()
    entry.write_bytes(entry.read_bytes()[:-3])
    assert parse() == ["1", "2"] and len(calls) == 2
    remote.fetch().write_bytes(b"edited")
    with pytest.raises(mdabench.MdabenchError, match="wrong checksum"):
        parse()
