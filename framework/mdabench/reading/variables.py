"""Loaders of the formats that hold named variables: MATLAB, HDF5, R, NumPy and JSON."""

import contextlib
import io
import json
import math
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import pyfive
lazy import rdata
lazy from scipy import sparse
lazy from scipy.io import loadmat, whosmat

from mdabench.exceptions import MdabenchError
from mdabench.reading.options import check_limits


def load_variables(source_name: str, content: bytes) -> dict[str, Any] | None:
    """Return the tables and name lists of a file by variable name; None for another format."""
    suffix = source_name.rpartition(".")[2].lower()
    variables: Any
    # MATLAB's version 4 format has no signature, but starts with a small 32-bit integer.
    if content.startswith(b"MATLAB 5.0 MAT") or (suffix == "mat" and b"\0" in content[:4]):
        variables = _load_matlab(source_name, content)
    elif content.startswith((b"MATLAB 7.3 MAT", b"\x89HDF")):
        variables = _load_hdf5(source_name, content)
    elif content.startswith((b"RDX2\n", b"RDX3\n", b"X\n\0\0")):
        variables = _load_r(content)
    elif suffix == "json":
        variables = json.loads(content)
        if isinstance(variables, dict) and all(
            isinstance(v, str | int) for v in variables.values()
        ):
            variables = list(variables.items())
    else:
        return None
    return dict(_iter_tables("", variables))


def load_npy(source_name: str, content: bytes) -> Any:
    """Return the array of an npy file; raise `MdabenchError` if it is pickled or too large."""
    stream = io.BytesIO(content)
    version = min(np.lib.format.read_magic(stream)[0], 2)
    shape, _, dtype = getattr(np.lib.format, f"read_array_header_{version}_0")(stream)
    if dtype.hasobject:
        raise build_pickle_error(source_name)
    check_limits(source_name, cells=math.prod(shape), bytes=math.prod(shape) * dtype.itemsize)
    return np.load(io.BytesIO(content), allow_pickle=False)


def load_npz(source_name: str, content: bytes) -> dict[str, Any]:
    """Return the arrays of an npz file, or the sparse matrix that they encode."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    arrays = {n[:-4]: load_npy(source_name, archive.read(n)) for n in archive.namelist()}
    if {"format", "shape", "data"} <= arrays.keys():
        return {"matrix": sparse.load_npz(io.BytesIO(content))}
    return dict(_iter_tables("", arrays))


def build_pickle_error(source_name: str) -> MdabenchError:
    """Return the error for a pickle, which is never loaded."""
    return MdabenchError(
        f"{source_name} holds pickled Python objects, which can execute code and are never "
        "loaded. Save it as CSV, as Parquet, or as an npy file of numbers."
    )


def _load_matlab(source_name: str, content: bytes) -> dict[str, Any]:
    with contextlib.suppress(TypeError):  # whosmat fails on objects, such as MATLAB strings.
        for _, shape, kind in whosmat(io.BytesIO(content)):
            check_limits(source_name, cells=math.prod(shape) * (kind != "sparse"))
    variables = loadmat(io.BytesIO(content), simplify_cells=True, spmatrix=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _load_r(content: bytes) -> Any:
    with warnings.catch_warnings(action="ignore"):  # rdata warns about each unknown S3 class.
        parsed, types = rdata.parser.parse_data(content), rdata.parser.RObjectType
        # A saved workspace is a linked list of variables. Its functions cannot be converted.
        node = parsed.object
        while node.info.type is types.LIST:
            variable, node = node.value
            if variable.info.type is types.CLO:
                variable.info.type, variable.attributes = types.NILVALUE, None
        return rdata.conversion.convert(parsed, default_encoding="utf-8")


def _load_hdf5(source_name: str, content: bytes) -> Any:
    if content.startswith(b"MATLAB"):
        # pyfive ignores the base address for compressed data. So MATLAB's 512-byte header is
        # removed, and that address, whose offset depends on the superblock's version, set to 0.
        start = 512 + (24, 28, 12, 12)[content[520]]
        content = content[512:start] + bytes(8) + content[start + 8 :]
    with tempfile.TemporaryDirectory() as directory:  # pyfive reads chunks by file descriptor.
        (path := Path(directory, "data.h5")).write_bytes(content)
        with pyfive.File(str(path)) as file:
            return _load_hdf5_node(source_name, file, file)


def _load_hdf5_node(source_name: str, file: Any, node: Any) -> Any:
    if "MATLAB_sparse" in node.attrs:
        offsets = np.array(node["jc"][...])
        shape = int(node.attrs["MATLAB_sparse"]), len(offsets) - 1
        if "data" not in node:
            return sparse.csc_array(shape)
        return sparse.csc_array((node["data"][...], node["ir"][...], offsets), shape, copy=True)
    if isinstance(node, pyfive.Group):
        # MATLAB stores the elements of cell arrays under "#refs#".
        return {n: _load_hdf5_node(source_name, file, node[n]) for n in node if n[0] != "#"}
    matlab_class = node.attrs.get("MATLAB_class")
    if "MATLAB_object_decode" in node.attrs or "MATLAB_empty" in node.attrs:
        return ""
    check_limits(source_name, cells=math.prod(node.shape))
    array = np.array(node[...])
    if matlab_class is None:
        return array
    if matlab_class == b"cell":
        # pyfive returns one reference for each row, with the addresses of the whole row, and
        # cannot resolve addresses within a group of the old format that MATLAB writes.
        elements = file["#refs#"]
        names = {address: name for name, address in elements._links.items()}
        addresses = np.ravel([reference.address_of_reference for reference in array.flat]).tolist()
        items = [_load_hdf5_node(source_name, file, elements[names[a]]) for a in addresses]
        return np.fromiter(items, object).reshape(node.shape).T.squeeze()
    array = array.T  # MATLAB is column-major.
    if matlab_class == b"char":
        return np.array(["".join(map(chr, row)) for row in array]).squeeze()
    return array.squeeze()


def _iter_tables(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the matrices, data frames and string vectors in `value`, flattening structures."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _iter_tables(f"{name}.{key}" if name else str(key), item)
    elif isinstance(value, pd.DataFrame) or sparse.issparse(value):
        yield name or "table", value
    elif hasattr(value, "to_pandas") and value.ndim == 2:  # An R matrix with dimnames.
        yield name or "table", value.to_pandas()
    else:
        array = np.asarray(value, dtype=object if isinstance(value, list) else None)
        if array.dtype.kind == "O":  # Each element of a MATLAB cell array is an array itself.
            items = [np.asarray(item, dtype=object) for item in array.flat]
            if any(item.size > 1 for item in items):
                return
            array = np.array([str(i.item()) if i.size else "" for i in items]).reshape(array.shape)
        is_text = array.dtype.kind in "US" and array.ndim in (1, 2) and array.size > 1
        if is_text or (array.dtype.kind in "biuf" and array.ndim == 2 and min(array.shape) > 1):
            yield name or "table", array.astype(str) if is_text else array
