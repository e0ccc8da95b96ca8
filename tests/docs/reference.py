"""Generates the reference pages from the code: `python -m tests.docs.reference`."""

import inspect
import re
from annotationlib import Format, get_annotations
from functools import cached_property
from pathlib import Path

import typer

import mdabench
import mdabench.testing
from mdabench.cli.app import build_app

DOCS = Path(__file__).parents[2] / "docs"

COMMANDS_HEADER = """# Commands

Results go to standard output, and progress and messages to standard error. The exit status is 0 on success, 1 when a
predictor or a check failed, and 2 for an error in the command or its files. Quote any argument that has brackets.

| Variable | Meaning |
|---|---|
| `MDABENCH_DATA` | A directory of [real data](datasets.md), searched before any download |
| `MDABENCH_CACHE` | The directory for downloads and [cached results](running.md). Default: your platform's cache directory |
"""

ANALYST_HEADER = """# Python API: running and analyzing

Each command calls one of these functions. A result prints as a table, displays as one in a notebook, holds its DataFrame
in `.table`, and renders to any format with `.render("latex")`. Invalid input raises `mdabench.MdabenchError`. Messages go to
the logger `mdabench`. The names that plugins build on have [their own page](api-plugins.md).

```python
import mdabench

run = mdabench.run("demo[mirnas=60,diseases=45]", ["icfmda", "hgimda[alpha=0.2]"], out="out")
print(run)
print(mdabench.compare(run, "icfmda").table)
```
"""

AUTHOR_HEADER = """# Python API: writing plugins

The classes and helper functions for predictors, datasets, protocols and analyses. [Hooks](hooks.md) has an example of each
kind of plugin. The functions behind the commands have [their own page](api.md).
"""

ANALYST_MODULES = ("mdabench.api", "mdabench.runs", "mdabench.execution", "mdabench.prediction")
ANALYST_NAMES = {"reproduce", "Ensemble", "MdabenchError", "Table", "TableGroup"}
SECTION = re.compile(
    r"^(Args|Attributes|Returns|Yields|Raises):\n((?:    .*\n?|\n)+)", re.MULTILINE
)


def render_commands():
    return COMMANDS_HEADER + "".join(render_help(typer.main.get_command(build_app()), "mdabench"))


def render_help(group, path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from render_help(command, f"{path} {name}")
        else:
            context = typer.Context(command, info_name=f"{path} {name}", terminal_width=100)
            yield f"\n## {path} {name}\n\n```text\n{command.get_help(context)}\n```\n"


def list_public_members():
    members = {name: getattr(mdabench, name) for name in mdabench.__all__}
    members |= {
        f"testing.{name}": getattr(mdabench.testing, name)
        for name in ("assert_conforms", "sample_data")
    }
    return {n: m for n, m in sorted(members.items()) if inspect.isfunction(m) or inspect.isclass(m)}


def render_api(for_analysts):
    members = {
        name: member
        for name, member in list_public_members().items()
        if (name in ANALYST_NAMES or member.__module__.startswith(ANALYST_MODULES)) == for_analysts
    }
    functions = "".join(render_function(n, m) for n, m in members.items() if inspect.isfunction(m))
    classes = "".join(render_class(n, m) for n, m in members.items() if inspect.isclass(m))
    header = ANALYST_HEADER if for_analysts else AUTHOR_HEADER
    return f"{header}\n## Functions\n{functions}\n## Classes\n{classes}"


def render_function(name, function, level="###"):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        p.replace(annotation=p.empty)
        for p in signature.parameters.values()
        if p.name not in ("self", "cls")
    ]
    types = get_annotations(function, format=Format.STRING)
    call = f"{name}{inspect.Signature(parameters)}"
    return f"\n{level} {name}\n\n`{call}`\n\n{render_docstring(function.__doc__, types)}"


def render_class(name, cls):
    types = get_annotations(cls, format=Format.STRING)
    if inspect.isfunction(vars(cls).get("__init__")):
        types = get_annotations(cls.__init__, format=Format.STRING) | types
    members = {n: m for n, m in vars(cls).items() if n[0] != "_" and getattr(m, "__doc__", None)}
    properties = "".join(
        f"| `{n}` | {' '.join(m.__doc__.split())} |\n"
        for n, m in members.items()
        if isinstance(m, property | cached_property)
    )
    methods = "".join(
        render_function(f"{name}.{n}", getattr(m, "__func__", m), "####")
        for n, m in members.items()
        if inspect.isfunction(getattr(m, "__func__", m))
    )
    table = f"\n| Property | Meaning |\n|---|---|\n{properties}" * bool(properties)
    return f"\n### {name}\n\n{render_docstring(cls.__doc__, types)}{table}{methods}"


def render_docstring(docstring, types):
    def render_section(match):
        items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", match[2].strip("\n"))]
        if match[1] in ("Returns", "Yields"):
            return f"**{match[1]}** `{types.get('return', '')}`: {' '.join(items)}\n\n"
        pairs = [item.split(": ", 1) for item in items]
        if match[1] == "Raises":
            return "".join(f"**Raises** `{name}`: {text}\n\n" for name, text in pairs)
        rows = [
            (f"`{name}`", f"`{types[key]}`" if (key := name.lstrip("*")) in types else "", text)
            for name, text in pairs
        ]
        body = "".join(
            "| " + " | ".join(c.replace("|", "\\|") for c in row) + " |\n" for row in rows
        )
        heading = "Parameter" if match[1] == "Args" else "Attribute"
        return f"| {heading} | Type | Meaning |\n|---|---|---|\n{body}\n"

    return SECTION.sub(render_section, inspect.cleandoc(docstring)).rstrip() + "\n"


PAGES = {
    "commands.md": render_commands,
    "api.md": lambda: render_api(for_analysts=True),
    "api-plugins.md": lambda: render_api(for_analysts=False),
}

if __name__ == "__main__":
    for page, render in PAGES.items():
        (DOCS / page).write_text(render(), encoding="utf-8")
