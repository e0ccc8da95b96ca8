"""Score any miRNA-disease association predictor fairly."""

lazy from mdabench.analysis.base import Analysis, AnalysisResult
lazy from mdabench.analysis.ensemble import Ensemble
lazy from mdabench.analysis.normalizations import Normalization
lazy from mdabench.api.analyses import analyze, ensemble, swap
lazy from mdabench.api.audit import audit
lazy from mdabench.api.inventory import data_files, fetch_data, list_plugins
lazy from mdabench.api.prediction import case_study, predict, search_diseases
lazy from mdabench.api.resolution import load_dataset, training_data
lazy from mdabench.api.runs import compare, export, fit_once, leaderboard, run
lazy from mdabench.api.saving import load_run, plot, write_report
lazy from mdabench.api.suites import suite
lazy from mdabench.arrays import Indices, Mask, Matrix, ratio
lazy from mdabench.data.annotations import (
    Annotations,
    LncrnaLinks,
    MirnaCatalog,
    MirnaRecord,
    annotate,
)
lazy from mdabench.data.assembly import (
    build_dataset,
    dataset_from_evidence,
    match_pairs,
    split_in_time,
)
lazy from mdabench.data.dataset import (
    Dataset,
    DatasetSource,
    Feature,
    LabelSet,
    check_size,
    locate_pairs,
    mark_pairs,
    twin_groups,
)
lazy from mdabench.data.disease_tree import DiseaseTree
lazy from mdabench.data.download import DataUnreachable, RemoteFile, cache_on_disk
lazy from mdabench.data.names import fold_name, mirna_stem, name_similarity
lazy from mdabench.data.release import Release, pmid_year
lazy from mdabench.data.similarity_sources import SimilaritySource
lazy from mdabench.data.training import TrainingData
lazy from mdabench.evaluation.metrics import Metric
lazy from mdabench.evaluation.protocols import Protocol, Split
lazy from mdabench.evaluation.ranking import Ranking, average_precision
lazy from mdabench.exceptions import InputUnavailable, MdabenchError
lazy from mdabench.execution import ExecutionConfig, cache_info, clear_cache
lazy from mdabench.filesystem import get_cache_directory
lazy from mdabench.hookspecs import hookimpl
lazy from mdabench.predictor import AuditedScores, Predictor, StoredScores
lazy from mdabench.reading import write_training_data
lazy from mdabench.registry import Registry
lazy from mdabench.report import Plot, Section
lazy from mdabench.reproduction import Reproduction, Worksheet, reproduce
lazy from mdabench.runs.leaderboard import Leaderboard
lazy from mdabench.runs.run import Run
lazy from mdabench.scaffold import new_plugin
lazy from mdabench.similarity import Similarity, gaussian_kernel, misim
lazy from mdabench.specs import require
lazy from mdabench.tables import Column, Table, TableGroup
lazy from mdabench.testing import check

__all__ = [
    "Analysis",
    "AnalysisResult",
    "Annotations",
    "AuditedScores",
    "Column",
    "DataUnreachable",
    "Dataset",
    "DatasetSource",
    "DiseaseTree",
    "Ensemble",
    "ExecutionConfig",
    "Feature",
    "Indices",
    "InputUnavailable",
    "LabelSet",
    "Leaderboard",
    "LncrnaLinks",
    "Mask",
    "Matrix",
    "MdabenchError",
    "Metric",
    "MirnaCatalog",
    "MirnaRecord",
    "Normalization",
    "Plot",
    "Predictor",
    "Protocol",
    "Ranking",
    "Registry",
    "Release",
    "RemoteFile",
    "Reproduction",
    "Run",
    "Section",
    "Similarity",
    "SimilaritySource",
    "Split",
    "StoredScores",
    "Table",
    "TableGroup",
    "TrainingData",
    "Worksheet",
    "analyze",
    "annotate",
    "audit",
    "average_precision",
    "build_dataset",
    "cache_info",
    "cache_on_disk",
    "case_study",
    "check",
    "check_size",
    "clear_cache",
    "compare",
    "data_files",
    "dataset_from_evidence",
    "ensemble",
    "export",
    "fetch_data",
    "fit_once",
    "fold_name",
    "gaussian_kernel",
    "get_cache_directory",
    "hookimpl",
    "leaderboard",
    "list_plugins",
    "load_dataset",
    "load_run",
    "locate_pairs",
    "mark_pairs",
    "match_pairs",
    "mirna_stem",
    "misim",
    "name_similarity",
    "new_plugin",
    "plot",
    "pmid_year",
    "predict",
    "ratio",
    "reproduce",
    "require",
    "run",
    "search_diseases",
    "split_in_time",
    "suite",
    "swap",
    "training_data",
    "twin_groups",
    "write_report",
    "write_training_data",
]
