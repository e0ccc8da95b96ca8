from dataclasses import dataclass, replace

import numpy as np
import pytest

import mdabench
from mdabench.prediction.backtest import choose_split
from mdabench.prediction.calibration import Calibration
from mdabench.prediction.query import Query
from tests.prediction.small_world import Stored


@dataclass(frozen=True)
class MinimumPairs(mdabench.Predictor):
    name = "minimum-pairs"

    pairs: int = 0

    def predict(self, data):
        if data.associations.sum() < self.pairs:
            raise ValueError("too few pairs")
        return data.rng.random(data.associations.shape)


@pytest.fixture(scope="module")
def unlabeled(demo):
    return replace(demo, labels={}, confirmations={})


@pytest.fixture(scope="module")
def top_disease(demo):
    return demo.diseases[demo.labels["all"].positives.sum(axis=0).argmax()]


@pytest.mark.parametrize("side", ["disease", "mirna", None])
@pytest.mark.slow
def test_precision_is_held_out_share_of_list(demo, top_disease, side):
    mirna = demo.mirnas[demo.labels["all"].positives.sum(axis=1).argmax()]
    arguments = {"disease": {"disease": top_disease}, "mirna": {"mirna": mirna}, None: {}}[side]
    noise = np.random.default_rng(0).random(demo.shape)
    hinted = Stored(noise + 0.3 * demo.labels["all"].positives)
    prediction = mdabench.predict(demo, hinted, top=20, **arguments)
    share = prediction.table["confirmed_by"].ne("").mean()
    assert 0 < share == pytest.approx(prediction.backtest["stored"][0])
    assert list(prediction.backtest) == ["lists", "top", "stored", "degree"]
    assert len(prediction.backtest) == (2 if side else 1)


@pytest.mark.parametrize("dating", ["pmid", "year"])
def test_date_split_excludes_later_papers(unlabeled, dating):
    evidence = unlabeled.evidence
    evidence = evidence.assign(year=mdabench.pmid_year(evidence["pmid"]).astype(int))
    evidence = evidence[["mirna", "disease", dating]]
    split = choose_split(Query(replace(unlabeled, evidence=evidence)))
    past, grid = split.dataset, (unlabeled.mirnas, unlabeled.diseases)
    earlier = evidence[evidence[dating] <= past.evidence[dating].max()]
    assert len(past.evidence) == len(earlier)
    assert (past.associations == mdabench.mark_pairs(earlier, *grid)).all()
    assert past.associations.sum() / unlabeled.associations.sum() == pytest.approx(0.75, abs=0.15)
    later = unlabeled.associations & ~past.associations
    assert (split.labels.positives == later & past.associations.any(axis=1)[:, None]).all()


@pytest.mark.slow
def test_backtest_does_not_change_list(unlabeled, top_disease):
    tested, plain = (
        mdabench.predict(unlabeled, "degree", disease=top_disease, backtest=on)
        for on in (True, False)
    )
    assert tested.table.equals(plain.table)
    assert "refitted on papers up to PMID" in " ".join(tested.notes)
    assert plain.backtest is None


@pytest.mark.slow
def test_invalid_backtest_is_skipped_with_reason(demo, unlabeled):
    for dataset, predictor, reason in [
        (unlabeled, Stored(), "cannot be refitted"),
        (replace(unlabeled, evidence=None), Stored(), "neither held-out pairs nor enough dates"),
        (demo, Stored(trained_on="2030"), "may have seen the answers"),
        (unlabeled, MinimumPairs(int(demo.associations.sum())), "too few pairs"),
    ]:
        prediction = mdabench.predict(dataset, predictor, top=5)
        assert prediction.backtest is None
        assert reason in " ".join(prediction.notes)
        assert len(prediction.table) == 5


@pytest.mark.slow
def test_notes_report_possible_leaks(demo):
    assert "Release undeclared" in " ".join(mdabench.predict(demo, Stored(), top=5).notes)
    renamed = replace(demo, name="hmdd2")
    assert "foresight is unverified" in " ".join(
        mdabench.predict(renamed, "foresight", top=5).notes
    )
    prediction = mdabench.predict(demo, "hgimda", top=5, mirna_similarity="misim-oracle")
    assert prediction.backtest is None
    assert "built from the test pairs" in " ".join(prediction.notes)


@pytest.mark.parametrize(
    ("strength", "expected"), [(3, "did better"), (0, "did worse"), (None, "did not do clearly")]
)
@pytest.mark.slow
def test_verdict_compares_with_degree(demo, top_disease, strength, expected):
    degrees = np.outer(demo.associations.sum(axis=1), demo.associations.sum(axis=0) + 0.5)
    noise = np.random.default_rng(0).random(demo.shape)
    scores = degrees + 1e-3 * noise
    if strength is not None:
        # A positive strength lifts most held-out pairs, and zero inverts the degrees.
        scores = (
            scores + 1e3 * demo.labels["all"].positives * (noise < 0.6) if strength else -scores
        )
    prediction = mdabench.predict(demo, Stored(scores), disease=top_disease, top=10)
    assert f"stored {expected}" in prediction.verdict
    assert prediction.notes[-1] == prediction.verdict


def simulate_backtest(seed, shape=(300, 200)):
    rng = np.random.default_rng(seed)
    chances = np.minimum(np.outer(*(rng.lognormal(-2.2, 1, side) for side in shape)), 0.6)
    return chances, mdabench.LabelSet(rng.random(shape) < chances, np.ones(shape, dtype=bool))


def test_calibration_recovers_true_chances_from_ranks_alone():
    chances, labels = simulate_backtest(0)
    calibration = Calibration.fit(np.log(chances), labels)
    assert calibration.is_valid
    assert list(calibration.deciles["decile"]) == list(range(1, 11))
    estimates = calibration.estimate_chances(chances**3, labels.candidates, chances.ravel() ** 3)
    by_decile = np.array_split(np.argsort(chances.ravel()), 10)
    for indices in by_decile[4:]:
        assert estimates[indices].mean() == pytest.approx(chances.take(indices).mean(), rel=0.2)


def test_calibration_is_invalid_if_it_does_not_carry_over_to_other_diseases():
    chances, labels = simulate_backtest(0)
    assert not Calibration.fit(
        chances,
        replace(
            labels,
            positives=labels.positives & (np.arange(300)[:, None] % 3 >= np.arange(200) % 2 * 2),
        ),
    ).is_valid
    chances, labels = simulate_backtest(0, (20, 20))
    assert Calibration.fit(chances, labels) is None


@pytest.mark.slow
def test_only_calibrated_chances_are_displayed():
    dataset = mdabench.load_dataset("demo[mirnas=250,diseases=200]")
    degrees = np.outer(*(dataset.associations.sum(axis) + 0.5 for axis in (1, 0)))
    tested, untested = (
        mdabench.predict(dataset, Stored(degrees), top=500, backtest=on) for on in (True, False)
    )
    assert tested.table["chance"].is_monotonic_decreasing
    assert tested.table["chance"].mean() == pytest.approx(tested.backtest["stored"][0], rel=0.2)
    assert "within 2.5 years" in " ".join(tested.notes)
    assert "chance" in tested.get_view()
    assert {"chance", "score"}.isdisjoint(untested.get_view())
    assert untested.table["chance"].isna().all()
