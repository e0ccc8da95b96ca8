import io
import pickle

import pytest

from mdabench_datasets.loaders.tables import RestrictedUnpickler


def test_unpickler_reads_plain_values_and_rejects_other_globals():
    assert RestrictedUnpickler(io.BytesIO(pickle.dumps({"a": [(1, 2)]}))).load() == {"a": [(1, 2)]}
    with pytest.raises(pickle.UnpicklingError, match=r"builtins\.len"):
        RestrictedUnpickler(io.BytesIO(pickle.dumps(len))).load()
