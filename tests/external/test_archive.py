"""The published archive, on generated files of its layout that are served on loopback."""

import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mdabench
from mdabench_external.archive import list_published_scores


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.delenv("MDABENCH_DATA", raising=False)
    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path / "cache"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def predictor(content, pinned=None):
            (tmp_path / "served.txt").write_bytes(content)
            pinned = pinned or content
            checksum = hashlib.sha1(b"blob %d\0%s" % (len(pinned), pinned)).hexdigest()
            original, url = (
                list_published_scores()[0],
                f"http://127.0.0.1:{server.server_port}/served.txt",
            )
            return replace(original, file=replace(original.file, url=url, checksum=checksum))

        yield predictor
        server.shutdown()


def build_archive_file(dataset, scores):
    rows, columns = np.nonzero(~dataset.associations)
    labels = dataset.labels["all"].positives[rows, columns].astype(int)
    names = np.array(dataset.diseases)[columns], np.array(dataset.mirnas)[rows]
    table = pd.DataFrame(dict(enumerate([*names, scores[rows, columns], labels, labels])))
    return pd.concat([table, table[:3]]).to_csv(sep="\t", header=False, index=False).encode()


def test_published_scores_are_opt_in_and_declare_release():
    registry = mdabench.Registry()
    published = [p for name, p in registry.predictors.items() if name.endswith("-published")]

    assert len(published) == 36
    for predictor in published:
        assert (predictor.opt_in, predictor.trained_on) == (True, "HMDD v2.0")
        assert registry.data_files[predictor.file.name].optional


@pytest.mark.parametrize("kind", [float, bool])
def test_third_column_is_read_even_if_binary(demo, serve, kind):
    scores = np.random.default_rng(0).random(demo.shape).round(1).astype(kind).astype(float)
    result = serve(build_archive_file(demo, scores)).read(mdabench.training_data(demo))

    assert_allclose(result.values, np.where(demo.associations, np.nan, scores))
    assert any(note.startswith("3 duplicates") for note in result.audit)


def test_checksum_mismatch_is_rejected(demo, serve):
    with pytest.raises(mdabench.MdabenchError, match="wrong checksum"):
        serve(b"other", pinned=b"pinned").read(mdabench.training_data(demo))


def test_cross_validation_is_skipped(demo, serve):
    with pytest.raises(mdabench.InputUnavailable):
        serve(b"unread").read(mdabench.training_data(demo), "fold-1")


@pytest.mark.real_data
def test_pins_match_archive_listing(beside_data):
    listed = pd.read_csv(beside_data("data/ARCHIVE.tsv"), sep="\t")
    assert {(p.name, p.file.checksum, p.file.url) for p in list_published_scores()} == {
        (f"{name.lower()}-published", checksum, url) for name, checksum, url in listed.to_numpy()
    }
