import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mdabench.execution.task import InvalidScoresError, validate_scores
from tests.execution.support import DATA

VALUES = np.arange(48 * 36.0).reshape(48, 36)
FRAME = pd.DataFrame(VALUES, index=DATA.mirnas, columns=DATA.diseases)

VALID = {
    "shuffled": FRAME.iloc[::-1, ::-1],
    "transposed": FRAME.T.iloc[::-1],
    "further names": FRAME.assign(Other="text"),
    "nullable": FRAME.astype("Float64"),
    "integers": VALUES.astype(int),
    "lists": VALUES.tolist(),
    "sparse": sparse.csr_array(VALUES),
    "nothing masked": np.ma.array(VALUES),
}
INVALID = {
    "lacks 1 of the 48 miRNAs, such as 'sample-mir-1'": FRAME.iloc[1:],
    "lacks 2 of the 36 diseases": FRAME.iloc[:, 2:].T,
    "label it with data.mirnas": pd.DataFrame(VALUES),
    "names 'sample-mir-1' twice": pd.concat([FRAME, FRAME.iloc[:1]]),
    "returned NoneType": None,
    "returned complex128": VALUES + 1j,
    "transpose them": VALUES.T,
    r"shape \(\)": 1.0,
    "the first for sample-mir-2 and Sample Disease 2": np.where(VALUES == 37, np.inf, VALUES),
    "1 of 1,728 scores": np.ma.masked_equal(VALUES, 3),
}


@pytest.mark.parametrize("returned", VALID.values(), ids=VALID)
def test_every_form_gives_the_same_matrix(returned):
    np.testing.assert_array_equal(validate_scores(returned, DATA), VALUES, strict=True)


@pytest.mark.parametrize("message", INVALID)
def test_invalid_scores_raise_specific_error(message):
    with pytest.raises(InvalidScoresError, match=message):
        validate_scores(INVALID[message], DATA)
