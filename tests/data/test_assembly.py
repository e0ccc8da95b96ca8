from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.data.assembly import hold_out_latest

EVIDENCE = pd.DataFrame(
    [
        ("m1", "a", 2010, False),
        ("m2", "b", 2011, False),
        ("m1", "a", 2015, True),
        ("m1", "b", 2015, True),
        ("m2", "a", 2018, False),
        ("m3", "a", 2015, False),
    ],
    columns=["mirna", "disease", "year", "causal"],
)


def test_labels_hold_only_new_pairs_on_the_training_grid():
    dataset = mdabench.dataset_from_evidence("t", *mdabench.split_in_time(EVIDENCE, 2012))
    assert dataset.mirnas == ("m1", "m2")
    assert dataset.labels["all"].positives.tolist() == [[False, True], [True, False]]
    assert dataset.labels["causal"].candidates.tolist() == [[False, True], [False, False]]
    assert dataset.evidence["year"].max() == int(dataset.release.year) == 2011
    assert "2 are kept; 1 are training pairs, and 1 name" in dataset.notes[0]


def test_until_ends_the_test_period():
    assert mdabench.split_in_time(EVIDENCE, 2012, 2016)[1]["year"].max() == 2015


@pytest.mark.parametrize(
    ("table", "cutoff", "message"),
    [
        (EVIDENCE, 2000, "No rows are left to train on"),
        (EVIDENCE, 2020, "No rows are left to test on"),
        (EVIDENCE, 27_000_000, "read as a pmid"),
        (EVIDENCE.assign(year=[2010, None, 2015, 2015, 2018, 2015]), 2012, "1 rows have no year"),
    ],
)
def test_invalid_cutoff_is_rejected(table, cutoff, message):
    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.split_in_time(table, cutoff)


def test_year_cutoff_uses_pmids_when_there_are_no_years():
    dated = EVIDENCE.drop(columns="year").assign(pmid=np.array([20, 22, 26, 26, 28, 30]) * 10**6)
    earlier, later = mdabench.split_in_time(dated, 2015, until=29_000_000)
    assert (len(earlier), later["pmid"].tolist()) == (4, [28_000_000])


def test_cross_validation_uses_all_pairs_unless_inputs_were_replaced():
    whole = mdabench.dataset_from_evidence("whole", EVIDENCE)
    split = mdabench.dataset_from_evidence("t", *mdabench.split_in_time(EVIDENCE, 2012))
    assert split.for_cross_validation() is split
    split = split.with_all_pairs(lambda: whole)
    extended = replace(split, name="renamed").for_cross_validation()
    assert (extended.name, extended.shape) == ("renamed", (3, 2))
    edited = replace(split, mirna_similarity="none")
    assert edited.for_cross_validation() is edited


def test_hold_out_latest_truncates_pairs_and_evidence():
    dataset = mdabench.dataset_from_evidence("t", EVIDENCE)
    earlier = hold_out_latest(dataset, share=0.7)
    assert earlier.shape == dataset.shape and earlier.evidence["year"].tolist() == [2010, 2011]
    assert earlier.labels["all"].positives.tolist() == [[False, True], [True, False], [False] * 2]
    assert (int(earlier.release.year), int(earlier.labels_release.year)) == (2011, 2018)


@pytest.mark.parametrize("table", [EVIDENCE.drop(columns="year"), EVIDENCE.assign(year=2010)])
def test_hold_out_latest_needs_distinct_dates(table):
    assert hold_out_latest(mdabench.dataset_from_evidence("t", table)) is None
