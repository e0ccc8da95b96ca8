from dataclasses import dataclass, replace

import numpy as np
import pytest

import mdabench
from mdabench.api.resolution import build_experiment
from tests.analysis.helpers import FixedScores

REGISTRY = mdabench.Registry()


@dataclass(frozen=True)
class Neighbors(mdabench.Predictor):
    name = "neighbors"
    trained_on: str | None = None

    def predict(self, data):
        return data.integrated_mirna_similarity @ data.associations


def get_statuses(dataset, predictor, **options):
    run = mdabench.run(dataset, predictor, jobs=1, **options)
    assert run.board["rank"].notna().tolist() == (run.board["status"] == "ok").tolist()
    return [row.status for row in run.rows.values()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "protocol", "status"),
    [
        ("HMDD v2.0", "holdout", "ok"),
        ("hmdd3", "holdout", "leaky"),
        ("2015", "holdout", "ok"),
        ("2016", "holdout", "leaky"),
        ("2016-01-31", "holdout", "ok"),
        ("HMDD v1.0", "kfold[folds=2]", "leaky"),
        (None, "kfold[folds=2]", "ok"),
    ],
)
def test_declared_release_determines_the_status(demo, release, protocol, status):
    assert get_statuses(demo, Neighbors(release), protocol=protocol) == [status, "ok"]


@pytest.mark.slow
def test_release_cannot_be_cleared_against_undated_training_pairs(demo):
    assert get_statuses(replace(demo, release=None), Neighbors("2001")) == ["leaky", "ok"]


def test_misspelt_release_is_an_error(demo):
    with pytest.raises(mdabench.MdabenchError, match="Unknown release 'HMDD v9'"):
        mdabench.run(demo, Neighbors("HMDD v9"))


@pytest.mark.slow
def test_leaky_similarity_affects_only_its_readers(demo):
    late = replace(demo.mirna_similarity, name="late", trained_on="2020")
    assert get_statuses(demo, Neighbors, mirna_similarity=late) == ["leaky", "ok"]
    assert get_statuses(demo, Neighbors, mirna_similarity="misim-oracle") == ["leaky", "ok"]


@pytest.mark.slow
def test_late_disease_similarity_leaks_through_misim(demo):
    late = replace(demo.annotations.disease_similarities[0], trained_on="2020")
    dataset = replace(demo, annotations=replace(demo.annotations, disease_similarities=(late,)))
    assert get_statuses(dataset, Neighbors, mirna_similarity="misim-train") == ["leaky", "ok"]
    assert get_statuses(dataset, Neighbors) == ["ok", "ok"]


@pytest.mark.slow
def test_cross_validation_replaces_a_default_similarity_built_from_associations(demo):
    dataset = replace(demo, mirna_similarity=replace(demo.mirna_similarity, trained_on="2008"))
    run = mdabench.run(dataset, Neighbors, protocol="kfold[folds=2]", jobs=1)
    assert (run.info.mirna_similarity, run.rows["neighbors"].status) == ("misim-train", "ok")


@pytest.mark.slow
def test_changing_the_test_labels_changes_no_score(demo):
    noise = np.random.default_rng(0).random(demo.shape) < 0.1
    relabelled = replace(demo, labels={"all": mdabench.LabelSet.beyond(demo.associations, noise)})
    first, second = (
        mdabench.run(dataset, mirna_similarity="misim-train", cache=False)
        for dataset in (demo, relabelled)
    )
    assert len(first.scores) > 30
    for row, scores in first.scores.items():
        assert np.array_equal(scores, second.scores[row]), row
    assert not first.board["auprc"].equals(second.board["auprc"])


def build_rule(dataset, protocol, **inputs):
    return build_experiment(REGISTRY, dataset, {}, protocol, **inputs).leak_rule


def compute_kernel(dataset, side, with_labels=True):
    pairs = dataset.associations | (dataset.labels["all"].positives & with_labels)
    return mdabench.gaussian_kernel(1.0 * (pairs.T if side == "disease" else pairs)).round(3)


def pass_as(kind, values, trained_on):
    """Return the arguments that make `values` the input `kind`, and its name in `inputs_read`."""
    if kind.endswith("similarity"):
        return {kind: mdabench.Similarity.of(values, trained_on=trained_on)}, kind
    feature = mdabench.Feature("view", kind.partition("_")[0], values, trained_on)
    return {"features": {"view": feature}}, "feature:view"


INPUT_KINDS = ["mirna_similarity", "disease_similarity", "mirna_feature", "disease_feature"]


@pytest.mark.parametrize("trained_on", [None, "none", "2001"])
@pytest.mark.parametrize("protocol", ["holdout", "kfold"])
@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_input_built_from_test_pairs_is_leaky_whatever_it_declares(
    demo, kind, protocol, trained_on
):
    values = compute_kernel(demo, kind.partition("_")[0], protocol == "holdout")
    inputs, name = pass_as(kind, values, trained_on)
    rule = build_rule(demo, protocol, **inputs)
    assert rule.check_fit(Neighbors(), [name]).status == "leaky"
    assert rule.check_fit(Neighbors(), []).status == "ok"


@pytest.mark.parametrize(
    ("trained_on", "status"), [(None, "unverified"), ("none", "ok"), ("None", "ok")]
)
@pytest.mark.parametrize("protocol", ["holdout", "kfold"])
@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_input_is_unverified_until_it_is_declared(demo, kind, protocol, trained_on, status):
    size = demo.shape[kind.startswith("disease")]
    inputs, name = pass_as(kind, np.random.default_rng(0).random((size, size)), trained_on)
    assert build_rule(demo, protocol, **inputs).check_fit(Neighbors(), [name]).status == status


def test_kernel_of_the_training_pairs_is_valid_under_holdout(demo):
    inputs, name = pass_as("mirna_similarity", compute_kernel(demo, "mirna", False), "2015")
    assert build_rule(demo, "holdout", **inputs).check_fit(None, [name]).status == "ok"


def test_association_matrix_as_a_feature_is_leaky(demo):
    inputs, name = pass_as("mirna_feature", demo.associations * 1.0, "none")
    assert build_rule(demo, "kfold", **inputs).check_fit(None, [name]).status == "leaky"


@pytest.mark.parametrize(("ignores_split", "status"), [(True, "leaky"), (False, "ok")])
def test_plugin_similarity_that_ignores_the_split_is_leaky(demo, ignores_split, status):
    class Kernel(mdabench.SimilaritySource):
        name = "kernel"

        def compute(self, data):
            return compute_kernel(demo, "mirna", False) if ignores_split else data.mirna_kernel

    rule = build_rule(demo, "kfold", mirna_similarity=Kernel())
    assert rule.check_fit(None, ["mirna_similarity"]).status == status


@pytest.mark.parametrize(
    ("dataset", "protocol", "status"),
    [
        ("first", "holdout", "unverified"),
        ("first", "kfold", "ok"),
        ("second", "holdout", "ok"),
        ("second[cutoff=27000000]", "holdout", "ok"),
        ("second[cutoff=25000000,until=27000000]", "holdout", "unverified"),
        ("second[cutoff=2013]", "holdout", "unverified"),
        ("second[cutoff=2017]", "holdout", "ok"),
    ],
)
def test_predictor_is_unverified_on_its_development_labels(demo, dataset, protocol, status):
    class Developed(Neighbors):
        developed_on = ("first", "second[until=27000000]")

    assert (
        build_rule(replace(demo, name=dataset), protocol).check_fit(Developed(), []).status
        == status
    )


def test_undated_lncrna_links_affect_only_predictors_that_can_read_them(demo):
    class Reader(Neighbors):
        requires = ("lncrnas",)

    check = build_rule(demo, "holdout").check_fit
    assert check(Neighbors(), ["lncrna_disease"]).status == "unverified"
    assert [check(p, ["unobserved"]).status for p in (Reader(), Neighbors())] == [
        "unverified",
        "ok",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "reason"),
    [("honest", ""), ("boosted", "implausible"), ("reversed", "lower_is_better")],
)
def test_stored_scores_are_checked_for_plausibility(kind, reason):
    dataset = mdabench.load_dataset("demo[mirnas=150,diseases=110]")
    honest = REGISTRY.predictors["icfmda"].predict(mdabench.training_data(dataset))
    boosted = honest + dataset.labels["all"].positives * np.quantile(honest, 0.995)
    scores = FixedScores(
        "file", {"honest": honest, "boosted": boosted, "reversed": -honest}[kind], "2015"
    )
    run = mdabench.run(dataset, [scores, "random"], jobs=1)
    assert run.rows["file"].status == ("unverified" if reason else "ok")
    assert reason in run.rows["file"].reason
    assert run.board.set_index("predictor")["rank"].isna()["file"] == bool(reason)
    assert ("file" in set(mdabench.ensemble(run, rounds=3).table["added"])) != bool(reason)
