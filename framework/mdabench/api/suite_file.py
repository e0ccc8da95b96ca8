"""The TOML file that describes a suite: its tasks, its predictors and submitted entries."""

import datetime
import re
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
from pydantic import BeforeValidator, Field, field_validator, model_validator

from mdabench.exceptions import MdabenchError, build_unknown_name_error, find_similar_names
from mdabench.plugin_files import read_manifest
from mdabench.specs import as_list

type Texts = Annotated[list[str], BeforeValidator(as_list)]

_BUILT_IN_SUITES = Path(__file__).parents[1] / "suites"


class _Model(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def check_keys(cls, values: Any) -> Any:
        for key in values.keys() - cls.model_fields.keys() if isinstance(values, dict) else ():
            choices = find_similar_names(key, cls.model_fields, 1) or cls.model_fields
            raise ValueError(f"unknown key '{key}'; expected {', '.join(choices)}")
        return values


class SuiteTask(_Model):
    """One column of the site. None stands for the default of `run`."""

    dataset: str
    protocol: str | None = None
    labels: str | None = None
    metric: str | None = None
    name: str = ""
    #: Whether to compare the normalizations of ensembles on this task.
    normalizations: bool = False

    def model_post_init(self, context: Any) -> None:
        protocol = self.protocol if self.protocol != "holdout" else None
        self.name = self.name or ", ".join(
            filter(None, [self.dataset, protocol, self.labels, self.metric])
        )


class Entry(_Model):
    """A submission: code that the keeper reruns, or scores that the submitter reports."""

    name: str = Field(min_length=1)
    plugin: str | None = None
    predictor: str | None = None
    #: A path, or a path for each task by name.
    scores: str | dict[str, str] | None = None
    run: Texts = []
    trained_on: str | None = None
    citation: str = ""
    submitter: str = ""
    code: str = ""
    date: datetime.date | None = None

    @field_validator("code")
    @classmethod
    def check_link(cls, link: str) -> str:
        if link and not re.fullmatch(r"(?i)https?://[^\s/]\S*", link):
            raise ValueError(f"must be an http or https link; got {link!r}")
        return link

    @model_validator(mode="after")
    def check_source(self) -> Self:
        has_code = self.plugin or (self.predictor and not self.run)
        if bool(has_code) + bool(self.scores) + bool(self.run) != 1:
            raise ValueError("needs exactly one of plugin or predictor, scores, and run")
        return self

    @property
    def origin(self) -> dict[str, Any]:
        """The fields that the entry adds to its record."""
        date, self_reported = str(self.date or ""), bool(self.scores or self.run)
        return {
            "submitter": self.submitter,
            "code": self.code,
            "date": date,
            "self_reported": self_reported,
        }


class Suite(_Model):
    """Tasks are listed in `tasks`, or formed as datasets x protocols x label sets."""

    datasets: Texts = []
    protocols: Texts = []
    labels: Texts = []
    normalizations: bool = False
    tasks: list[SuiteTask] = []
    predictors: Texts = []
    plugins: Texts = []
    entries: list[Entry] = []
    seed: int = 0
    seeds: int = 1

    @model_validator(mode="after")
    def expand_tasks(self) -> Self:
        protocols: list[str | None] = [*self.protocols] if self.protocols else [None]
        for dataset, protocol in product(self.datasets, protocols):
            is_holdout = protocol in (None, "holdout")
            for index, labels in enumerate(self.labels if is_holdout and self.labels else [None]):
                compares = self.normalizations and index == 0
                self.tasks.append(
                    SuiteTask(
                        dataset=dataset, protocol=protocol, labels=labels, normalizations=compares
                    )
                )
        if not self.tasks:
            raise ValueError("needs `datasets` or `tasks`")
        task_names = [task.name for task in self.tasks]
        for kind, names in (
            ("task", task_names),
            ("entry", [entry.name for entry in self.entries]),
        ):
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(f"each {kind} needs a name of its own; got {', '.join(names)}")
        for entry in self.entries:
            if isinstance(entry.scores, str) and len({task.dataset for task in self.tasks}) > 1:
                raise ValueError(f"'{entry.name}' must give its scores by task: {{TASK = PATH}}")
            for name in entry.scores.keys() - task_names if isinstance(entry.scores, dict) else ():
                raise ValueError(str(build_unknown_name_error("task", name, task_names)))
        return self


def read_suite(source: str | Path) -> tuple[Suite, Path]:
    """Return the suite for a built-in name or a path, and the directory of its relative paths."""
    built_in = {path.stem: path for path in sorted(_BUILT_IN_SUITES.glob("*.toml"))}
    path = built_in.get(str(source).casefold(), Path(source).expanduser())
    if not path.is_file():
        remedy = f"Give a TOML file, or one of: {', '.join(built_in)}."
        raise build_unknown_name_error("suite", str(source), built_in, remedy)
    try:
        return Suite.model_validate(read_manifest(path)), path.resolve().parent
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        location = " ".join(str(key + 1 if isinstance(key, int) else key) for key in first["loc"])
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise MdabenchError(f"{path}: {f'{location}: ' * bool(location)}{problem}.") from None
