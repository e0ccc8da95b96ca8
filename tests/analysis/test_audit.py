import io

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.evaluation.derivation import detect_derivation, rebuild_similarity

pytestmark = pytest.mark.slow

DATA = mdabench.training_data("demo[mirnas=150,diseases=110]")
PAIRS = DATA.associations
SEMANTIC = DATA.disease_similarity_model1
FILES = {
    "association.txt": (PAIRS, ""),
    "disease_semantic.txt": (SEMANTIC, "not-detected"),
    "mirna_sequence.txt": (DATA.sequence_similarity, "not-detected"),
    "mirna_gip.txt": (DATA.mirna_kernel, "leaky"),
    "mirna_functional.txt": (mdabench.misim(PAIRS, SEMANTIC), "leaky"),
    "mirna_fused.txt": (0.9 * DATA.sequence_similarity + 0.1 * DATA.mirna_kernel, "leaky"),
    "disease_integrated.txt": (np.where(SEMANTIC > 0, SEMANTIC, DATA.disease_kernel), "leaky"),
}


def write_directory(path, names):
    path.mkdir()
    for name in names:
        np.savetxt(path / name, FILES[name][0], fmt="%.3f")
    return path


def test_audit_flags_derived_files_and_measures_each_leak(cli, tmp_path):
    write_directory(tmp_path / "paper", FILES)
    result = cli("audit", "paper", "--claim", "AUC=96%", "--format", "csv", "-j", 1)
    table = pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)
    assert list(table)[:3] == ["file", "role", "verdict"]
    table = table.set_index("file")
    assert table["verdict"].to_dict() == {name: verdict for name, (_, verdict) in FILES.items()}
    assert table["role"]["association.txt"] == "associations"
    assert float(table["auprc_gain"]["mirna_gip.txt"]) > 0.01
    assert "Claimed auroc: 0.960" in result.stderr and "cannot see a leak in code" in result.stderr


def test_claim_is_set_beside_degree_under_the_same_protocol(tmp_path):
    path = write_directory(tmp_path / "paper", ["association.txt", "disease_semantic.txt"])
    result = mdabench.audit(path, {"aupr": 0.5, "f1": 0.9})
    board = mdabench.run(f"{path}[mirbase=false]", "degree", protocol="kfold[negatives=1]").board
    assert f"has {board['auprc'][0]:.3f}" in result.notes[1] and "below" in result.notes[1]
    assert f"has {board['f1'][0]:.3f}" in result.notes[2]
    assert result.notes[0].startswith("No similarity matches")
    assert len(repr(result).splitlines()) <= 24


@pytest.mark.parametrize("claim", ["auroc", "auroc=high", "auroc=120", "aurocs=0.9"])
def test_invalid_claim_is_refused(tmp_path, claim):
    with pytest.raises(mdabench.MdabenchError, match=r"like auroc=0\.96|Did you mean 'auroc'"):
        mdabench.audit(tmp_path, claim)


@pytest.mark.parametrize("mix", [lambda k: k, lambda k: (k + DATA.sequence_similarity) / 2])
def test_rebuilt_similarity_is_the_same_formula_on_the_training_pairs(mix):
    training = DATA.validation_split().training.associations
    shipped = mix(DATA.mirna_kernel)
    derivation = detect_derivation(shipped, PAIRS > 0, others=[DATA.sequence_similarity])
    rebuilt = rebuild_similarity(shipped, derivation, PAIRS > 0, training > 0)
    assert np.abs(rebuilt - mix(mdabench.gaussian_kernel(training))).max() < 0.01
