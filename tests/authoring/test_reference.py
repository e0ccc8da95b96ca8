"""The pages that describe the contract must keep up with it."""

import re
from pathlib import Path

import mdabench
from mdabench import hookspecs
from mdabench.reading.export import INPUTS
from mdabench.testing import CHECKS
from tests.execution.support import DATA

DOCS = Path(__file__).parents[2] / "docs"


def find_undocumented(names, page, pattern):
    text = (DOCS / page).read_text("utf-8")
    return [name for name in names if not re.search(pattern.format(name), text)]


def test_every_hook_has_an_example():
    hooks = [name for name in vars(hookspecs) if name.startswith("mdabench_")]
    assert hooks
    assert not find_undocumented(hooks, "hooks.md", r"hookimpl\ndef {}\(")


def test_every_attribute_is_in_a_table():
    names = {*mdabench.Predictor.__annotations__, *dir(DATA)}
    assert not find_undocumented(
        (name for name in names if name[0] != "_"), "hooks.md", r"\|.*`{}[`(]"
    )


def test_every_check_and_every_exchanged_file_is_in_a_table():
    assert not find_undocumented(CHECKS, "writing-a-plugin.md", r"\| `{}` \|")
    assert not find_undocumented(INPUTS, "other-languages.md", r"\|.*`{}\.csv`")
