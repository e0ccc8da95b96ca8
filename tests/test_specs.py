from dataclasses import dataclass
from typing import Literal

import pytest

from mdabench import MdabenchError
from mdabench.specs import apply_settings, expand_grid, format_spec, parse_spec


@dataclass(frozen=True)
class Thing:
    name = "thing"
    power: float = 1.0
    rounds: int | None = None
    exact: bool = False
    form: Literal["mean", "mask"] = "mean"
    text: str = ""


def configure_item(spec):
    return apply_settings(Thing(), parse_spec(spec)[1])


def test_values_take_their_fields_types():
    spec = "thing[ power = 2, rounds=1e3,exact=Yes,form=MASK,text=Lymphoma, B-Cell]"
    assert configure_item(spec) == Thing(2.0, 1000, True, "mask", "Lymphoma, B-Cell")


def test_label_names_only_what_changed_and_reads_back():
    thing = Thing(power=0.5, exact=True)
    assert format_spec(thing) == "thing[power=0.5,exact=True]"
    assert configure_item(format_spec(thing)) == thing
    assert format_spec(configure_item("thing[power=1]")) == "thing"


def test_grid_gives_every_combination():
    assert expand_grid({"a": "1|2", "b": "x"}) == [{"a": "1", "b": "x"}, {"a": "2", "b": "x"}]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("thing[powr=2]", "Did you mean 'power'"),
        ("thing[power=high]", "power must be a finite number"),
        ("thing[power=nan]", "power must be a finite number"),
        ("thing[power=0,5]", "power must be a finite number"),
        ("thing[rounds=1.5]", "a whole number"),
        ("thing[form=median]", "one of mean, mask"),
        ("thing[power]", "has no value"),
        ("thing[power=1", "unclosed bracket"),
        ("thing[power=1,power=2]", "sets power twice"),
    ],
)
def test_invalid_arguments_raise_clear_errors(spec, message):
    with pytest.raises(MdabenchError, match=message):
        configure_item(spec)
