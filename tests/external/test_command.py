import contextlib
import json
import re
import shutil
import sys

import numpy as np
import psutil
import pytest

import mdabench
from mdabench.testing import assert_conforms, sample_data

pytestmark = pytest.mark.slow

#: Copies the associations to the scores, after whatever a test puts first.
SCRIPT = """
import pathlib, sys
directory, scores = map(pathlib.Path, sys.argv[1:3])
text = (directory / "associations.csv").read_text()
{}
scores.write_text(text)
"""
COMMAND = [sys.executable, "-S", "method.py", "{data}", "{scores}"]


def load(directory, code="", arguments=(), toml="", command=COMMAND):
    (directory / "method.py").write_text(SCRIPT.format(code))
    (directory / "mine.toml").write_text(f"command = {json.dumps([*command, *arguments])}\n{toml}")
    return mdabench.Registry([directory / "mine.toml"]).predictors


def run_predictor(dataset, predictor, **options):
    return mdabench.run(dataset, predictors=[predictor], jobs=1, **options).rows[predictor.name]


def require_program(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program} on PATH")


def load_example(pytestconfig, program, manifest):
    require_program(program)
    return mdabench.Registry([pytestconfig.rootpath / "examples" / manifest])


def test_r_example_equals_its_formula_and_conforms(pytestconfig):
    registry, data = load_example(pytestconfig, "Rscript", "r/neighbours.toml"), sample_data()
    scores = registry.predictors.configure_item("r-neighbours[power=2]").predict(data)
    expected = data.integrated_mirna_similarity**2 @ data.associations
    np.testing.assert_allclose(scores, expected, rtol=1e-12)
    assert_conforms("r-neighbours", registry)


def test_octave_example_equals_its_formula(pytestconfig):
    registry, data = load_example(pytestconfig, "octave", "octave/katz.toml"), sample_data()
    scores = registry.predictors.configure_item("octave-katz[decay=0.5]").predict(data)
    pairs = data.associations
    network = np.block([[data.mirna_kernel, pairs], [pairs.T, data.disease_kernel]])
    walks = network @ network + 0.5 * network @ network @ network
    np.testing.assert_allclose(scores, walks[:48, 48:], rtol=1e-12)
    assert not data.inputs_read


def test_arguments_are_passed_verbatim(tmp_path):
    code = "pathlib.Path('got').write_text(repr(sys.argv[3:]))"
    arguments = ["{note}", "--on={flag}", "{seed}", "f() {other}", "*"]
    predictors = load(tmp_path, code, arguments, "[parameters]\nnote = ''\nflag = false")
    note = "a; $(touch b) 'c' {data}"
    predictors.configure_item(f"mine[note={note},flag=yes]").predict(sample_data(seed=5))
    assert (tmp_path / "got").read_text() == repr([note, "--on=true", "5", "f() {other}", "*"])


def test_square_matrix_and_a_long_table_are_both_read(tmp_path):
    data = sample_data(20, 20)
    long_table = """
names = [(directory / name).read_text().splitlines()[1:] for name in ("mirnas.csv", "diseases.csv")]
text = "disease,mirna,score\\n" + "".join(
    f"{disease},{mirna.split(',')[0]},{cell}\\n"
    for mirna, line in zip(names[0], text.splitlines())
    for disease, cell in zip(names[1], line.split(","))
)"""
    for code in ("", long_table):
        np.testing.assert_array_equal(load(tmp_path, code)["mine"].predict(data), data.associations)


@pytest.mark.parametrize(
    ("code", "reason", "output"),
    [
        ("sys.exit('out of luck')", "ended with status 1", "out of luck"),
        ("sys.exit()", "wrote no file at {scores}", ""),
        ("text = text.split('\\n', 1)[1]", "its score file", ""),
        ("text = 'NaN' + text[1:]", "NaN", ""),
    ],
)
def test_failing_command_has_status_failed(demo, tmp_path, code, reason, output):
    row = run_predictor(demo, load(tmp_path, code)["mine"])
    assert row.status == "failed"
    assert reason in row.reason
    assert output in row.traceback


def test_missing_program_is_named(tmp_path):
    predictor = load(tmp_path, command=["no-such-program", "{data}", "{scores}"])["mine"]
    with pytest.raises(mdabench.MdabenchError, match="cannot run no-such-program"):
        predictor.predict(sample_data())


def test_timeout_terminates_program(demo, tmp_path):
    code = "import os, time; pathlib.Path(f'{os.getpid()}.pid').touch(); time.sleep(300)"
    assert run_predictor(demo, load(tmp_path, code)["mine"], timeout=8).status == "timeout"
    [pid_file] = tmp_path.glob("*.pid")
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid_file.stem))
        psutil.wait_procs([process], timeout=5)
        assert process.status() == psutil.STATUS_ZOMBIE


def test_command_with_declared_files_is_cached_until_changed(demo, tmp_path):
    marker = tmp_path / "executed"

    def list_cache_hits(*specs, code="", files="files = []"):
        code = f"pathlib.Path('executed').touch() {code}"
        predictors = load(tmp_path, code, ["{k}"], f"{files}\n[parameters]\nk = 1")
        hits = []
        for spec in specs:
            marker.unlink(missing_ok=True)
            mdabench.run(demo, predictors=[predictors.configure_item(spec)], jobs=1)
            hits.append(not marker.exists())
        return hits

    assert list_cache_hits("mine", "mine", files="") == [False, False]
    assert list_cache_hits("mine", "mine", "mine[k=2]") == [False, True, False]
    assert list_cache_hits("mine", code="# edited") == [False]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"command": []}, "there is no shell"),
        ({"command": ["run", "{data}"]}, 'Add the argument "{scores}"'),
        ({"toml": "comand = 1"}, "Unknown key 'comand'"),
        ({"toml": "stochastic = 'yes'"}, "true or false"),
        ({"toml": "files = ['absent.R']"}, "absent.R"),
        ({"toml": "[parameters]\nk = 1"}, 'Add the argument "{k}"'),
        ({"toml": "[parameters]\nlambda = 1"}, "'lambda' cannot name a parameter"),
        ({"toml": "[parameters]\nstochastic = true"}, r"move it above \[parameters\]"),
    ],
)
def test_invalid_command_manifest_is_rejected(tmp_path, parts, message):
    with pytest.raises(mdabench.MdabenchError, match=f"mine.toml: .*{message}"):
        load(tmp_path, **parts)


def test_documented_r_manifest_runs(tmp_path, pytestconfig):
    require_program("Rscript")
    page = (pytestconfig.rootpath / "docs/other-languages.md").read_text("utf-8")
    for name, code in re.findall(r"(?s)# file: (\S+)\n(.*?)```", page):
        (tmp_path / name).write_text(code)
    predictor, data = (
        mdabench.Registry([tmp_path / "kernel.toml"]).predictors["r-kernel"],
        sample_data(),
    )
    np.testing.assert_allclose(predictor.predict(data), data.mirna_kernel @ data.associations)
