import pandas as pd
import pytest

import mdabench
from tests.analysis.helpers import DEMO


class Paper(mdabench.Reproduction):
    name = "paper"
    citation = "A made-up paper"

    def recompute(self, sheet):
        run = sheet.run("board", DEMO, ["degree"])
        sheet.section("Table 1", "In full." if sheet.full else "Sampled.")
        sheet.compare("auprc", 0.25, run.board["auprc"][0], interval=(0.1, 0.2))
        sheet.compare("hits", 43, 41)
        sheet.cannot("Table 2", "its data is lost")
        sheet.cannot("Table 3", "its data is lost")


class Plugin:
    @staticmethod
    @mdabench.hookimpl
    def mdabench_reproductions():
        return [Paper]


@pytest.mark.slow
def test_published_and_recomputed_figures_are_paired(tmp_path):
    result = mdabench.reproduce("paper", plugins=[Plugin], out=tmp_path)
    area = mdabench.load_run(tmp_path / "paper-board").board["auprc"][0]
    saved = pd.read_csv(tmp_path / "paper.csv")
    assert list(saved["difference"][:2]) == pytest.approx([area - 0.25, -2])
    assert list(saved.iloc[2].dropna()[:3]) == [
        "Not computed",
        "Table 2, Table 3",
        "its data is lost",
    ]
    cells = [str(column[1]) for column in result["Table 1"].get_cells().values()]
    assert cells[:4] == ["hits", "43", "41", "-2"]
    assert "Sampled." in (tmp_path / "paper.md").read_text()
    assert "In full." in repr(
        mdabench.reproduce("paper", plugins=[Plugin], out=tmp_path, full=True)
    )


def test_users_file_is_not_overwritten(tmp_path):
    (tmp_path / "paper.md").write_text("my notes")
    with pytest.raises(mdabench.MdabenchError, match="would be overwritten"):
        mdabench.reproduce("paper", plugins=[Plugin], out=tmp_path)


@pytest.mark.slow
def test_unknown_paper_exits_with_status_2(cli):
    process = cli("reproduce", "huang2018")
    assert process.returncode == 2
    assert "Did you mean 'huang2019'" in process.stderr
