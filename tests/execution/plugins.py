"""A one-file plugin on disk, which unlike a test's own classes can be cached."""

from mdabench import Registry

SOURCE = """
from dataclasses import dataclass
import mdabench
{head}

@dataclass(frozen=True)
class Mine(mdabench.Predictor):
    name = "mine"
    files = {files}
    scale: float = 1.0

    def predict(self, data):
        return self.scale * data.mirna_similarity @ data.associations + {term}

@mdabench.hookimpl
def mdabench_predictors():
    return [Mine]
"""


def write_plugin(directory, head="", files="()", term="0"):
    directory.mkdir(exist_ok=True)
    (path := directory / "mine.py").write_text(SOURCE.format(head=head, files=files, term=term))
    return path


def load_plugin(directory, **parts):
    return Registry([write_plugin(directory, **parts)]).predictors["mine"]
