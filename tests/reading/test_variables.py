"""Files with named variables: MATLAB, R and npz."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rdata
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from mdabench import MdabenchError
from tests.reading.examples import DISEASES, EVIDENCE, MIRNAS, PAIRS, SCORES, list_pairs

#: Written with h5py in MATLAB's layout: the 5 x 4 identity as `dense` and as `sparse`, and
#: MIRNAS and DISEASES as the cell arrays `mirnas` and `diseases`.
VERSION_73 = Path(__file__).with_name("version_73.mat")
NAMES = {"mirna_names": MIRNAS, "disease_names": DISEASES}


@pytest.mark.parametrize("variable", ["dense", "sparse"])
def test_matlab_73_matrix_and_cell_arrays_are_read(load, variable):
    dataset = load(VERSION_73, variable=variable, mirna_names=VERSION_73, disease_names=VERSION_73)

    assert (dataset.mirnas, dataset.diseases) == (MIRNAS, DISEASES)
    assert_array_equal(dataset.associations, np.eye(5, 4))


def test_similarity_variable_is_selected_by_size_or_by_option(load, tmp_path):
    path, similarity = tmp_path / "data.mat", 0.25 + 0.75 * np.eye(4)
    scipy.io.savemat(path, {"Y": np.eye(5, 4), "Sd": similarity, "Sm": np.eye(5)})
    for source in (path, f"{path}[variable=Sd]"):
        dataset = load(path, variable="Y", disease_similarity=source, **NAMES)
        assert_allclose(dataset.annotations.disease_similarities[0].values, similarity)


def test_matlab_objects_are_ignored_and_structures_are_flattened(read, tmp_path):
    item = scipy.io.matlab.MatlabObject(np.array([(1.0,)], dtype=[("field", object)]), "inline")
    scipy.io.savemat(tmp_path / "s.mat", {"result": {"F": SCORES, "auc": 0.9}, "note": item})
    assert_allclose(read(tmp_path / "s.mat", variable="result.F").values, SCORES)


def test_npz_variable_is_selected_by_option(read, tmp_path):
    np.savez(tmp_path / "two.npz", scores=SCORES, labels=SCORES > 0)
    with pytest.raises(MdabenchError, match=r"scores \(5, 4\), labels \(5, 4\).*variable="):
        read(tmp_path / "two.npz")
    assert_allclose(read(tmp_path / "two.npz", variable="scores").values, SCORES)


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz"])
def test_r_data_is_read(load, read, tmp_path, compression):
    table = EVIDENCE[["miRNA", "disease"]].astype(object)
    rdata.write_rda(tmp_path / "pairs.RData", {"pairs": table}, compression=compression)
    rdata.write_rds(tmp_path / "scores.rds", SCORES, compression=compression)

    assert list_pairs(load(tmp_path / "pairs.RData")) == PAIRS
    assert_allclose(read(tmp_path / "scores.rds").values, SCORES)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript on PATH")
def test_r_workspace_with_a_labeled_matrix_and_a_function_is_read(load, tmp_path):
    script = """
    y <- matrix(c(1, 0, 1, 0, 1, 1), 3)
    dimnames(y) <- list(paste0("hsa-mir-", 3:1), c("Gout", "Asthma"))
    fit <- function(x) x
    rate <- 0.5
    save.image("work.RData")"""
    subprocess.run(["Rscript", "--vanilla", "-"], input=script, text=True, cwd=tmp_path, check=True)
    dataset = load(tmp_path / "work.RData")

    assert (dataset.mirnas[0], dataset.diseases) == ("hsa-mir-3", ("Gout", "Asthma"))
    assert_array_equal(dataset.associations, [[1, 0], [0, 1], [1, 1]])
