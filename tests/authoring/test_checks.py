import os
from dataclasses import dataclass

import numpy as np
import pytest

import mdabench
from mdabench.execution.task import InvalidScoresError
from mdabench.testing import CHECKS, assert_conforms, sample_data
from tests.execution.plugins import load_plugin, write_plugin
from tests.execution.support import DATA, FunctionPredictor

pytestmark = pytest.mark.slow


def compute_scores(data):
    return data.mirna_kernel @ data.associations


def overwrite_input(data):
    similarity = data.mirna_similarity
    np.fill_diagonal(similarity, 0)
    return similarity @ data.associations


def score_by_index(data):
    return compute_scores(data) + np.arange(len(data.mirnas))[:, None]


@dataclass(frozen=True)
class Noisy(FunctionPredictor):
    stochastic = True

    def predict(self, data):
        return self.function(data) + 0.01 * data.rng.random(data.associations.shape)


def list_failed_checks(predictor):
    failed = []
    for name, check in CHECKS.items():
        try:
            with np.errstate(all="ignore"):
                check(predictor, DATA)
        except InvalidScoresError:
            failed.append(name)
    return failed


@pytest.mark.parametrize(
    ("predictor", "failed"),
    [
        (FunctionPredictor(compute_scores), []),
        (Noisy(compute_scores), []),
        (FunctionPredictor(lambda data: np.zeros(data.associations.shape)), []),
        (
            FunctionPredictor(
                lambda data: compute_scores(data) + 1e-9 * np.random.default_rng().random()
            ),
            ["determinism"],
        ),
        (FunctionPredictor(lambda data: compute_scores(data) + data.seed), ["determinism"]),
        (FunctionPredictor(overwrite_input), ["untouched-input"]),
        (
            FunctionPredictor(lambda d: compute_scores(d) / d.associations.sum(axis=0)),
            ["empty-rows-and-columns"],
        ),
        (FunctionPredictor(score_by_index), ["row-order"]),
        (FunctionPredictor(lambda data: compute_scores(data).cumsum(axis=1)), ["row-order"]),
        (Noisy(score_by_index), ["row-order"]),
    ],
)
def test_each_defect_fails_only_its_check(predictor, failed):
    assert list_failed_checks(predictor) == failed


@pytest.mark.parametrize(
    ("function", "statuses"),
    [
        (lambda data: compute_scores(data).T, ["failed"]),
        (lambda data: os._exit(0), ["failed"]),
        (lambda data: compute_scores(data) * np.nan, ["passed", "failed"]),
    ],
    ids=["shape", "exit", "NaN"],
)
def test_without_usable_scores_the_other_checks_are_skipped(function, statuses):
    report = mdabench.check([FunctionPredictor(function), "degree"])
    assert not report.passed
    skipped = ["skipped"] * (len(CHECKS) - len(statuses))
    assert list(report.table.status) == statuses + skipped + ["passed"] * len(CHECKS)


def test_waiver_shows_its_reason_and_must_name_a_check():
    class Waived(FunctionPredictor):
        waived_checks = {"row-order": "as published"}  # noqa: RUF012

    report = mdabench.check(Waived(score_by_index))
    assert report.passed
    assert list(report.table.iloc[-1][["status", "detail"]]) == ["waived", "as published"]
    with pytest.raises(AssertionError, match="ties broken by position"):
        assert_conforms(FunctionPredictor(score_by_index))
    Waived.waived_checks = {"row_order": "mistyped"}
    with pytest.raises(mdabench.MdabenchError, match="Did you mean 'row-order'"):
        mdabench.check(Waived(compute_scores))


def test_predictor_that_needs_other_data_is_checked_on_a_dataset(demo):
    def require_names(data):
        if set(data.mirnas) != set(names):
            raise mdabench.InputUnavailable("needs other miRNAs")
        return data.mirna_similarity @ data.associations @ data.disease_similarity

    names = demo.mirnas
    refused = mdabench.check(FunctionPredictor(require_names))
    assert not refused.passed
    assert "`dataset`" in refused.table.detail[0]
    assert_conforms(FunctionPredictor(require_names), dataset=demo)


def test_command_exits_with_1_and_shows_the_traceback(cli, tmp_path):
    done = cli("check", "mine", "--plugin", write_plugin(tmp_path, files="None", term="1 / 0"))
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stdout
    assert "mine will not be cached: it does not declare `files`." in done.stdout
    assert 'mine.py", line' in done.stderr


def test_sample_has_every_input_and_no_empty_line():
    data = sample_data()
    inputs = ["evidence", "pmid", "causal", "sequences", "families", "clusters"]
    assert not data.missing([*inputs, "disease_similarity"])
    assert data.associations.any(axis=0).all() and data.associations.any(axis=1).all()


def test_stateful_predictor_fails_only_the_state_check(tmp_path):
    class Memoizing(FunctionPredictor):
        def predict(self, data):
            return vars(self).setdefault("scores", self.function(data))

    head = "MEMO = {}"
    term = "MEMO.setdefault(data.mirnas, data.mirna_kernel @ data.associations)"
    predictors = [load_plugin(tmp_path, head=head, term=term), Memoizing(compute_scores)]
    table = mdabench.check(predictors).table
    assert table[table.status != "passed"].check.tolist() == ["clean-state"] * 2
