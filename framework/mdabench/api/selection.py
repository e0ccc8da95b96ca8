"""Selection of a run's predictors, and their labels."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from mdabench.data.dataset import Dataset
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.predictor import Predictor, StoredScores
from mdabench.registry import Registry
from mdabench.specs import as_list, format_spec, split_source

type PredictorChoice = str | Predictor | type[Predictor]
type PredictorChoices = PredictorChoice | Iterable[PredictorChoice] | Mapping[str, PredictorChoice]

TOO_SLOW = "too slow"
_LABELED_SPEC = re.compile(r"(?P<label>[^\[=]+)=(?P<spec>.+)", re.DOTALL)


@dataclass
class Selection:
    """The predictors of a run, by label."""

    predictors: dict[str, Predictor] = field(default_factory=dict)
    #: The settings that each tuned label chooses from.
    grids: dict[str, list[Predictor]] = field(default_factory=dict)
    #: The labels that the user chose, and the installed predictors that the user did not name.
    labeled: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)

    def add_predictor(self, label: str, predictor: Predictor) -> None:
        # Labels name files, and some file systems ignore letter case.
        existing = next((n for n in self.predictors if n.casefold() == label.casefold()), label)
        first = self.predictors.setdefault(existing, predictor)
        if first is not predictor and (type(first) is not type(predictor) or first != predictor):
            raise MdabenchError(
                f"Two predictors would be called '{label}'. Give one another name, such as "
                f"'{label}-2', or leave one out of {format_option('predictors')}."
            )

    def get_settings(self, dataset: Dataset, registry: Registry) -> dict[str, Any]:
        """Return the fields of `Experiment` that the selection determines for `dataset`."""
        skipped = {
            label: f"{TOO_SLOW} on {size} for a default run; name it to run it"
            for label in self.optional
            if (size := _describe_excess(self.predictors[label], dataset))
        }
        digest_code = cache(_digest_code)
        origins = {
            label: describe_origin(p, registry, digest_code) for label, p in self.predictors.items()
        }
        return {
            "optional": self.optional,
            "labeled": self.labeled,
            "skipped": skipped,
            "origins": origins,
        }


def _describe_excess(predictor: Predictor, dataset: Dataset) -> str:
    """Return the size of `dataset` that exceeds a default limit of `predictor`, if any."""
    (rows, columns), known = dataset.shape, int(dataset.associations.sum())
    grid = f"{rows:,} x {columns:,}"
    sizes = [
        (predictor.max_default_pairs, rows * columns, grid),
        (predictor.max_default_side, max(rows, columns), grid),
        (predictor.max_default_associations, known, f"{known:,} known pairs"),
    ]
    return next((text for limit, size, text in sizes if limit and size > limit), "")


def resolve_predictors(registry: Registry, choices: PredictorChoices) -> list[Predictor]:
    """Return the predictors for names, grids, patterns, groups, classes or instances."""
    predictors: list[Predictor] = []
    for choice in as_list(choices):
        if isinstance(choice, str):
            predictors += _match_predictors(registry, choice)
        elif isinstance(instance := choice() if isinstance(choice, type) else choice, Predictor):
            predictors.append(instance)
        else:
            raise MdabenchError(f"{choice!r} is not a name or a subclass of mdabench.Predictor.")
    for predictor in predictors:
        predictor.validate_environment()
    return predictors


def _match_predictors(registry: Registry, spec: str) -> list[Predictor]:
    registered = registry.predictors
    if spec in registered:
        return [registered[spec]]
    if spec.startswith("@"):
        group, _, settings = spec[1:].partition("[")
        if not (names := [n for n, p in registered.items() if group.casefold() in p.groups]):
            groups = sorted({*predictor.groups for predictor in registered.values()})
            raise build_unknown_name_error("group", group, groups)
        return [*registered.configure_grid(f"{name}[{settings or ']'}") for name in names]
    matches = [p for name, p in registered.items() if "*" in spec and fnmatchcase(name, spec)]
    return matches or registered.configure_grid(spec)


def build_selection(
    registry: Registry,
    choices: PredictorChoices = (),
    scores: Mapping[str, Any] | None = None,
    tune: bool = False,
) -> Selection:
    """Select `choices` or else the default predictors, the reference predictor, and `scores`."""
    selection, registered = Selection(), registry.predictors
    items = choices.items() if isinstance(choices, Mapping) else map(_split_label, as_list(choices))
    for label, choice in items:
        if isinstance(choice, str) and f"{label}={choice}" in registered:
            label, choice = "", f"{label}={choice}"
        predictors = resolve_predictors(registry, choice)
        labels = [f"{label}: {format_spec(p)}" if label else format_spec(p) for p in predictors]
        if tune and len(predictors) > 1 and len({p.name for p in predictors}) == 1:
            labels = [label or str(choice).strip()]
            selection.grids[labels[0]] = predictors
        elif label and len(predictors) == 1:
            labels = [label]
        for name, predictor in zip(labels, predictors, strict=False):
            selection.add_predictor(name, predictor)
        selection.labeled.update([label] if labels == [label] else [])
    if tune and not selection.grids:
        raise MdabenchError(
            f"{format_option('tune')} needs a grid to choose from, such as 'hgimda[alpha=0.2|0.4]'."
        )
    is_default = not selection.predictors
    for name, predictor in registered.items():
        if predictor.reference or (is_default and not predictor.opt_in):
            selection.add_predictor(format_spec(predictor), predictor)
            if is_default and not registry.is_requested(registered.providers[name]):
                selection.optional.add(format_spec(predictor))
    for name, source in (scores or {}).items():
        predictor = registry.create_score_reader(name, *split_source(source))
        selection.add_predictor(format_spec(predictor), predictor)
    return selection


def _split_label(choice: PredictorChoice) -> tuple[str, PredictorChoice]:
    match = _LABELED_SPEC.fullmatch(choice) if isinstance(choice, str) else None
    return (match["label"].strip(), match["spec"].strip()) if match else ("", choice)


def describe_origin(
    predictor: Predictor, registry: Registry, digest_code: Callable[[str], str] | None = None
) -> dict[str, str]:
    """Return the provider of `predictor`, its version, and digests of its code and its files."""
    digest_code, catalog = digest_code or _digest_code, registry.predictors
    provider = catalog.providers.get(predictor.name, "")
    package = sys.modules.get(type(predictor).__module__.partition(".")[0])
    location = next(
        iter(getattr(package, "__path__", ())), getattr(package, "__file__", None) or ""
    )
    origin = {"provider": "Python object", "code_digest": digest_code(location)}
    if type(catalog.get(predictor.name)) is not type(predictor):
        origin = {"provider": "score file"} if isinstance(predictor, StoredScores) else origin
    elif registry.is_requested(provider):
        origin = {
            "provider": Path(provider).name,
            "code_digest": digest_code(provider) or origin["code_digest"],
        }
    else:
        origin |= {"provider": provider.rpartition(":")[0], "version": registry.versions[provider]}
    paths = [*as_list(predictor.files or ()), getattr(predictor, "source", None)]
    if digest := _digest_files(Path(path) for path in paths if isinstance(path, str | Path)):
        origin["files_digest"] = digest
    return origin


def _digest_code(location: str) -> str:
    """Return a digest of a package, or of a file and the modules beside it that it imports."""
    path = Path(location)
    if not location or not path.is_file():
        return _digest_files(path.rglob("*.py") if location else ())
    names = re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", path.read_text("utf-8", "replace"))
    return _digest_files([path, *(path.with_name(n + s) for n in names for s in (".py", ""))])


def _digest_files(paths: Iterable[Path]) -> str:
    """Return a digest of files and directories; empty if none exists."""
    files = sorted({*(path.rglob("*") if path.is_dir() else [path]) for path in paths})
    files = [file for file in files if file.is_file() and "__pycache__" not in file.parts]
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16] if files else ""
