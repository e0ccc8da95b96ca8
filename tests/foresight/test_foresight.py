import itertools
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench_foresight import Foresight
from mdabench_foresight.predictor import Component

TARGETS = ("reported", "causal", "both")
HIDING_TASKS = ("missing-pairs", "new-disease", "new-mirna")


def compute_scores(dataset, task="forecast", **parameters):
    return Foresight(**parameters).predict(replace(mdabench.training_data(dataset), task=task))


def transform_evidence(dataset, transform):
    return replace(dataset, evidence=transform(dataset.evidence))


def build_dataset(*reports, columns=("mirna", "disease", "year")):
    return mdabench.dataset_from_evidence("table", pd.DataFrame(reports, columns=list(columns)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "task"),
    [*((target, "forecast") for target in TARGETS), *(("reported", task) for task in HIDING_TASKS)],
)
def test_scores_are_invariant_to_input_order_and_seed(demo, target, task):
    rng = np.random.default_rng(1)
    rows, columns = map(rng.permutation, demo.shape)
    annotations = demo.annotations
    shuffled = mdabench.Dataset(
        "shuffled",
        [demo.mirnas[row] for row in rows],
        [demo.diseases[column] for column in columns],
        demo.associations[np.ix_(rows, columns)],
        evidence=demo.evidence.sample(frac=1, random_state=1),
        annotations=mdabench.Annotations(
            tuple(model.take(columns) for model in annotations.disease_similarities),
            mirna_records=tuple(annotations.mirna_records[row] for row in rows),
        ),
    )
    scores = Foresight(target).predict(replace(mdabench.training_data(shuffled), task=task, seed=7))
    np.testing.assert_array_equal(
        scores, compute_scores(demo, task, target=target)[np.ix_(rows, columns)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", ["forecast", "missing-pairs"])
def test_held_out_pairs_leave_no_trace_in_scores(demo, task):
    test_indices = np.flatnonzero(demo.associations)[::3]
    associations = demo.associations.copy()
    associations.flat[test_indices] = False
    is_training = associations[mdabench.locate_pairs(demo.evidence, demo.mirnas, demo.diseases)]
    reduced = replace(demo, associations=associations, evidence=demo.evidence[is_training])
    scores = Foresight().predict(
        replace(mdabench.training_data(demo), task=task).without(test_indices)
    )
    np.testing.assert_array_equal(scores, compute_scores(reduced, task))


def test_mirna_similarity_is_not_read(demo):
    data = mdabench.training_data(demo, "misim-oracle")
    Foresight("both").predict(data)
    assert "mirna_similarity" not in data.inputs_read


def test_recent_paper_outweighs_old_paper():
    background = [("other", "d1", year) for year in range(2005, 2016)] + [("other", "d2", 2015)]
    dataset = build_dataset(("fresh", "d1", 2015), ("stale", "d1", 2005), *background)
    scores = pd.DataFrame(compute_scores(dataset), dataset.mirnas, dataset.diseases)
    assert scores.loc["fresh", "d2"] > scores.loc["stale", "d2"]


def test_single_pair_paper_outweighs_screen_entry():
    screen = [(f"screened-{number}", "d1", 25_000_001) for number in range(20)]
    reports = [*screen, ("alone", "d1", 25_000_002), ("other", "d2", 25_000_003)]
    dataset = build_dataset(*reports, columns=("mirna", "disease", "pmid"))
    scores = pd.DataFrame(compute_scores(dataset), dataset.mirnas, dataset.diseases)
    assert scores.loc["alone", "d2"] > 1.2 * scores.loc["screened-0", "d2"]


def test_disease_without_pairs_uses_its_mesh_parent():
    tree = mdabench.DiseaseTree.from_numbers(
        [("Alpha", "A"), ("Beta", "B"), ("Unseen", "B.1"), ("Gamma", "C")]
    )
    mirnas, diseases = ["of-alpha", "of-beta"], ["Alpha", "Beta", "Unseen"]
    annotations = mdabench.annotate(mirnas, diseases, tree=tree)
    scores = compute_scores(
        mdabench.Dataset("new", mirnas, diseases, np.eye(2, 3), annotations=annotations)
    )
    assert scores[1, 2] > 1.05 * scores[0, 2]


@pytest.mark.slow
def test_macro_auprc_exceeds_degree_on_demo():
    leaderboard = mdabench.run("demo", "foresight", jobs=1).board.set_index("predictor")
    assert (
        leaderboard.loc["foresight", "macro_auprc"] > 1.1 * leaderboard.loc["degree", "macro_auprc"]
    )


@pytest.mark.slow
def test_ranking_is_robust_to_one_mistyped_date():
    dataset = mdabench.load_dataset("demo")
    typo = transform_evidence(
        dataset, lambda e: e.assign(pmid=e["pmid"].mask(e.index == 0, 999_999_999))
    )
    clean, mistyped = (np.log(compute_scores(one)).ravel() for one in (dataset, typo))
    assert np.corrcoef(clean, mistyped)[0, 1] > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        lambda e: None,
        lambda e: e[["mirna", "disease"]],
        lambda e: e[["mirna", "disease"]].assign(year=mdabench.pmid_year(e["pmid"]).astype(int)),
        lambda e: e.assign(pmid=e["pmid"].astype("Int64").mask(e.index % 5 == 0)),
        lambda e: e.assign(pmid=pd.array([None] * len(e), "Int64"), category=None),
        lambda e: e.assign(pmid=25_000_000),
        lambda e: e.assign(causal=e["causal"].astype("boolean").mask(e.index % 2 == 0)),
        lambda e: e.iloc[:40],
        lambda e: e.iloc[:0],
    ],
    ids=["none", "bare", "years", "gaps", "blank", "one-paper", "unflagged", "partial", "empty"],
)
def test_auroc_exceeds_random_for_every_evidence_format(demo, transform):
    scores = compute_scores(transform_evidence(demo, transform))
    assert mdabench.Ranking.from_scores(scores, demo.labels["all"]).auroc() > 0.65


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("task", ["forecast", *HIDING_TASKS])
@pytest.mark.parametrize("seed", range(12))
def test_tiny_tables_get_finite_scores(seed, task):
    rng = np.random.default_rng(seed)
    reports = [
        (f"m{rng.integers(1 + seed % 4)}", "+" * rng.integers(1, 4), rng.integers(2010, 2015), flag)
        for flag in [True, *(rng.random(seed) < 0.5)]
    ]
    dataset = build_dataset(*reports, columns=("mirna", "disease", "year", "causal"))
    scores = compute_scores(dataset, task, target="both")
    assert scores.shape == dataset.shape
    assert ((scores > 0) & (scores < 1)).all()


def test_top_scores_do_not_saturate_without_dates(demo):
    best = np.sort(compute_scores(transform_evidence(demo, lambda e: None)), axis=None)[::-1]
    assert best[0] > 1.2 * best[20]


def test_empty_training_set_gives_constant_scores(demo):
    data = mdabench.training_data(demo).without(np.flatnonzero(demo.associations))
    assert np.ptp(Foresight().predict(data)) == 0


@pytest.mark.parametrize("target", TARGETS[1:])
@pytest.mark.parametrize(
    "transform", [lambda e: e.drop(columns="causal"), lambda e: e.assign(causal=False)]
)
def test_causal_target_requires_causal_flags(demo, target, transform):
    with pytest.raises(mdabench.InputUnavailable, match="causal"):
        compute_scores(transform_evidence(demo, transform), target=target)


def test_causal_target_favors_disease_with_causal_papers(demo):
    first, second = np.argsort(-demo.associations.sum(axis=0))[:2]
    for causal, other in ((first, second), (second, first)):
        evidence = demo.evidence.assign(causal=demo.evidence["disease"] == demo.diseases[causal])
        scores = compute_scores(replace(demo, evidence=evidence), target="causal")
        assert (scores[:, causal] > scores[:, other]).all()


@pytest.mark.slow
def test_each_ablation_changes_the_scores(demo):
    with_screens = transform_evidence(demo, lambda e: e.assign(pmid=e["pmid"] // 50_000 * 50_000))
    variants = [compute_scores(with_screens, without=name) for name in get_args(Component)]
    assert not any(np.allclose(*pair) for pair in itertools.combinations(variants, 2))


@pytest.mark.slow
@pytest.mark.parametrize("task", HIDING_TASKS)
def test_auprc_exceeds_degree_on_hidden_pairs(task):
    dataset = mdabench.load_dataset("demo[mirnas=120,diseases=90]")
    shape = {"missing-pairs": dataset.shape, "new-disease": (1, 90), "new-mirna": (120, 1)}[task]
    is_hidden = np.broadcast_to(np.random.default_rng(0).random(shape) < 0.2, dataset.shape)
    candidates = is_hidden | (~dataset.associations & (task == "missing-pairs"))
    data = mdabench.training_data(dataset).without(np.flatnonzero(is_hidden & dataset.associations))
    degrees = np.outer(*(data.associations.sum(axis) + 0.5 for axis in (1, 0)))
    auprc, baseline = (
        mdabench.average_precision(dataset.associations[candidates], scores[candidates])
        for scores in (Foresight().predict(replace(data, task=task)), degrees)
    )
    assert auprc > 1.05 * baseline


def test_undated_model_favors_disease_with_obscure_mirnas():
    famous = [(f"famous-{row}", f"other {column}") for row in range(8) for column in range(12)]
    pairs = [
        *famous,
        *((f"famous-{row}", disease) for row in range(3) for disease in ("young", "crowded")),
        *((f"obscure-{row}", "crowded") for row in range(6)),
    ]
    dataset = build_dataset(*pairs, columns=("mirna", "disease"))
    scores = pd.DataFrame(compute_scores(dataset), dataset.mirnas, dataset.diseases)
    assert scores.loc["famous-7", "crowded"] > scores.loc["famous-7", "young"]
    assert scores.loc["famous-7", "young"] > scores.loc["obscure-0", "young"]
