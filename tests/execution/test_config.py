import pytest

from mdabench import MdabenchError
from mdabench.execution import ExecutionConfig


@pytest.mark.parametrize(
    ("timeout", "seconds"),
    [(None, None), (1.5, 1.5), ("90", 90), ("10m", 600), ("1h30m", 5400), (" 2 Hours ", 7200)],
)
def test_timeout_is_parsed(timeout, seconds):
    assert ExecutionConfig(timeout=timeout).timeout_seconds == seconds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("jobs", [0, -1, 1.5, "2", 10**6]),
        ("timeout", [0, "-5", "soon", "", "500ms", "1:30", "nan", "inf", "9999d", "9" * 5000]),
        ("scheduler", ["", "localhost", "http://localhost:8787", "tcp://localhost:99999", 8786]),
    ],
)
def test_bad_setting_names_its_option(setting, values):
    for value in values:
        with pytest.raises(MdabenchError, match=f"`{setting}` must be"):
            ExecutionConfig(**{setting: value})
