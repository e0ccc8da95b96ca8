"""Readers for score files, association tables and similarity matrices.

`formats` and `text` turn a source into a `cells.CellGrid`. `long_tables` and `matrices` infer its
layout, and `names` matches its labels with a dataset. `scores`, `datasets` and `similarities`
build the results, `inventory` and `directories` identify the files of a data directory, and
`export` writes training data for other programs.
"""

lazy from mdabench.data.names import get_mirna_key
lazy from mdabench.reading.datasets import add_test_pairs, read_dataset
lazy from mdabench.reading.directories import DataDirectory, DataFile, scan_data_directory
lazy from mdabench.reading.export import verify_exported_split, write_training_data
lazy from mdabench.reading.name_lists import read_name_list
lazy from mdabench.reading.names import match_names, normalize_mirna_name
lazy from mdabench.reading.options import ReadOptions, resolve_existing_path
lazy from mdabench.reading.scores import read_scores
lazy from mdabench.reading.similarities import (
    read_disease_similarity,
    read_feature,
    read_mirna_similarity,
)

__all__ = [
    "DataDirectory",
    "DataFile",
    "ReadOptions",
    "add_test_pairs",
    "get_mirna_key",
    "match_names",
    "normalize_mirna_name",
    "read_dataset",
    "read_disease_similarity",
    "read_feature",
    "read_mirna_similarity",
    "read_name_list",
    "read_scores",
    "resolve_existing_path",
    "scan_data_directory",
    "verify_exported_split",
    "write_training_data",
]
