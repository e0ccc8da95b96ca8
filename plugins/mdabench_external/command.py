"""A program in any language as a predictor, described by a TOML manifest."""

import dataclasses
import keyword
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import mdabench
from mdabench import MdabenchError, reading
from mdabench_external.score_file import CATEGORIES

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_FIDELITIES = ("verified", "from-code", "reconstruction")
_RESERVED_NAMES = {*dir(mdabench.Predictor), "name", "manifest", "self", "data", "scores", "seed"}

#: A predicate for a manifest value, and the description of the values that it accepts.
type _Rule = tuple[Callable[[Any], object], str]


def _is_string_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _build_table_rule(types: Sequence[type], description: str) -> _Rule:
    return lambda x: isinstance(x, dict) and all(type(v) in types for v in x.values()), description


_STRING: _Rule = (lambda value: isinstance(value, str) and value.strip(), "a string in quotes")
_STRING_LIST: _Rule = (_is_string_list, 'a list of strings, such as ["a", "b"]')
_BOOLEAN: _Rule = (lambda value: isinstance(value, bool), "true or false")
#: The keys that set the Predictor attribute of the same name.
_ATTRIBUTE_RULES: dict[str, _Rule] = {
    "name": _STRING,
    "citation": _STRING,
    "category": (lambda value: value in CATEGORIES, f"one of: {', '.join(CATEGORIES)}"),
    "fidelity": (lambda value: value in _FIDELITIES, f"one of: {', '.join(_FIDELITIES)}"),
    "trained_on": _STRING,
    "requires": _STRING_LIST,
    "developed_on": _STRING_LIST,
    "stochastic": _BOOLEAN,
    "exclusive": _BOOLEAN,
    "within_disease": _BOOLEAN,
    "cost": (lambda value: type(value) in (int, float), "a number of seconds"),
    "waived_checks": _build_table_rule([str], "a table of reasons"),
}
_RULES: dict[str, _Rule] = {
    "command": (
        lambda value: value and _is_string_list(value),
        'a list, since there is no shell: ["Rscript", "method.R", "{data}", "{scores}"]',
    ),
    "files": _STRING_LIST,
    "inputs": _STRING_LIST,
    "parameters": _build_table_rule([bool, int, float, str], "a table of scalar values"),
    **_ATTRIBUTE_RULES,
}


@dataclasses.dataclass(frozen=True)
class CommandManifest:
    """A validated manifest.

    Attributes:
        directory: The working directory of the command, and the base of relative paths.
        command: The program and its argument templates.
        files: The files that determine the scores; None disables caching.
        inputs: The inputs to export; None for all.
        parameters: The default of each parameter.
        attributes: Attributes of the predictor.
    """

    directory: Path
    command: Sequence[str]
    files: Sequence[str] | None
    inputs: Sequence[str] | None
    parameters: Mapping[str, Any]
    attributes: Mapping[str, Any]

    @classmethod
    def from_table(cls, path: Path, table: Mapping[str, Any]) -> CommandManifest:
        """Validate the TOML table of the file at `path`; raise `MdabenchError` if it is invalid."""
        values = {"name": path.stem} | {key.replace("-", "_"): v for key, v in table.items()}
        for key, value in values.items():
            if key not in _RULES:
                raise MdabenchError(f"Unknown key '{key}'. A command takes: {', '.join(_RULES)}.")
            is_valid, expected = _RULES[key]
            if not is_valid(value):
                raise MdabenchError(f"{key} must be {expected}; got {value!r}.")
        manifest = cls(
            path.resolve().parent,
            table["command"],
            table.get("files"),
            table.get("inputs"),
            table.get("parameters", {}),
            {key: value for key, value in values.items() if key in _ATTRIBUTE_RULES},
        )
        manifest._check_placeholders()
        for name in manifest.files or ():
            if not manifest._resolve_path(name).exists():
                raise MdabenchError(f"files lists {name}, which is not in {manifest.directory}.")
        return manifest

    def find_program(self) -> str | None:
        """Return the path of the executable, or None if there is none."""
        name = self.command[0]
        return shutil.which(name if Path(name).name == name else str(self._resolve_path(name)))

    def list_files(self) -> list[Path] | None:
        """Return the declared files, the program, and the files that its arguments name."""
        if self.files is None or (program := self.find_program()) is None:
            return None
        argument_files = filter(os.path.isfile, map(self._resolve_path, self.command[1:]))
        return [*map(self._resolve_path, self.files), Path(program), *argument_files]

    def _resolve_path(self, name: str) -> Path:
        return self.directory / (Path(name).expanduser() if name.startswith("~/") else name)

    def _check_placeholders(self) -> None:
        for key in self.parameters:
            is_identifier = re.fullmatch(r"[A-Za-z]\w*", key) and not keyword.iskeyword(key)
            if key in _RESERVED_NAMES or not is_identifier:
                raise MdabenchError(
                    f"'{key}' cannot name a parameter. Rename it, or if it is a key of the "
                    "manifest, move it above [parameters]."
                )
        used = {name for argument in self.command[1:] for name in _PLACEHOLDER.findall(argument)}
        for key in ("data", "scores", *self.parameters):
            if key not in used:
                raise MdabenchError(f'command does not pass {key}. Add the argument "{{{key}}}".')


class Command(mdabench.Predictor):
    """Base of the predictors that `build_command` creates, whose fields are the parameters."""

    manifest: CommandManifest

    def predict(self, data: mdabench.TrainingData) -> mdabench.Matrix:
        """Export `data`, run the program, and read the scores that it wrote."""
        with tempfile.TemporaryDirectory() as directory:
            data_directory, scores_path = Path(directory, "data"), Path(directory, "scores.csv")
            mdabench.write_training_data(data, data_directory, self.manifest.inputs)
            paths = {"data": data_directory, "scores": scores_path}
            self._run_program(vars(self) | paths | {"seed": data.seed})
            if not scores_path.is_file():
                raise MdabenchError(f"{self.manifest.command[0]} wrote no file at {{scores}}")
            try:
                scores = reading.read_scores(
                    scores_path, data, rows="mirnas", order="dataset", lower_is_better=False
                )
            except MdabenchError as error:
                raise MdabenchError(
                    str(error).replace(str(scores_path), "its score file")
                ) from None
        return scores.values

    def __reduce__(self) -> tuple[Any, ...]:
        return build_command, (self.manifest, vars(self))

    def _run_program(self, values: Mapping[str, object]) -> None:
        def format_value(match: re.Match[str]) -> str:
            value = values.get(match[1], match[0])  # Other braces belong to the program.
            return str(value).lower() if isinstance(value, bool) else str(value)

        name, *templates = self.manifest.command
        if (program := self.manifest.find_program()) is None:
            raise MdabenchError(f"cannot run {name}: it is not on PATH, or is not executable")
        arguments = [_PLACEHOLDER.sub(format_value, template) for template in templates]
        # The program inherits the worker's log, which is saved with the run.
        if status := subprocess.call([program, *arguments], cwd=self.manifest.directory):
            raise MdabenchError(f"{name} ended with status {status}")


def build_command(manifest: CommandManifest, parameters: Mapping[str, Any]) -> Command:
    """Return the predictor of `manifest`, with `parameters` overriding its defaults."""
    command_class = dataclasses.make_dataclass(
        "ConfiguredCommand",
        [(key, type(default), default) for key, default in manifest.parameters.items()],
        bases=(Command,),
        namespace={**manifest.attributes, "manifest": manifest, "files": manifest.list_files()},
        frozen=True,
    )
    return command_class(**parameters)
