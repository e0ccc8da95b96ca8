"""Differentiable sparse matrix operations, which take the role of a graph library."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mdabench import Mask, Matrix
from mdabench_neural.networks.training import to_tensor


class SparseMatrix(nn.Module):
    """The nonzero entries of a matrix, in row-major order. For a graph they are its edges.

    Attributes:
        shape: The numbers of rows and columns.
        rows: The row index of each entry.
        columns: The column index of each entry.
        values: The value of each entry.
        row_offsets: The index of each row's first entry, followed by the number of entries.
        column_order: The permutation that puts the entries in column-major order.
        column_offsets: As `row_offsets`, for the columns in column-major order.
        transposed_rows: The row indices in column-major order.
    """

    def __init__(self, matrix: Matrix | Mask, copy_count: int = 1) -> None:
        """Store `copy_count` copies of `matrix` as the blocks of a block-diagonal matrix."""
        super().__init__()
        self.shape = copy_count * matrix.shape[0], copy_count * matrix.shape[1]
        rows, columns = (
            (indices + size * np.arange(copy_count)[:, None]).ravel()
            for indices, size in zip(np.nonzero(matrix), matrix.shape, strict=True)
        )
        column_order = np.argsort(columns, kind="stable")
        self.rows = nn.Buffer(torch.tensor(rows))
        self.columns = nn.Buffer(torch.tensor(columns))
        self.values = nn.Buffer(to_tensor(matrix[matrix != 0]).repeat(copy_count))
        self.column_order = nn.Buffer(torch.tensor(column_order))
        self.transposed_rows = nn.Buffer(torch.tensor(rows[column_order]))
        self.row_offsets = nn.Buffer(torch.tensor(rows.searchsorted(range(self.shape[0] + 1))))
        self.column_offsets = nn.Buffer(
            torch.tensor(columns[column_order].searchsorted(range(self.shape[1] + 1)))
        )

    def multiply(self, dense: Tensor, values: Tensor | None = None) -> Tensor:
        """Multiply this matrix by a dense one.

        Args:
            dense: The right operand.
            values: A value for each entry, to use instead of the stored ones.

        Returns:
            The dense product.
        """
        return _Product.apply(self, self.values if values is None else values, dense)

    def sample_product(self, left: Tensor, right: Tensor) -> Tensor:
        """Compute `left @ right.T` at the entries of this matrix only.

        Args:
            left: A vector for each row.
            right: A vector for each column.

        Returns:
            A dot product for each entry.
        """
        return _SampledProduct.apply(self, left, right)

    def compute_softmax(self, logits: Tensor) -> Tensor:
        """Compute the softmax over the entries of each row.

        Args:
            logits: A value for each entry.

        Returns:
            A weight for each entry. The weights of a row sum to 1.
        """
        zeros = logits.new_zeros(self.shape[0])
        maxima = zeros.scatter_reduce(0, self.rows, logits.detach(), "amax", include_self=False)
        weights = (logits - maxima.index_select(0, self.rows)).exp()
        return weights / zeros.index_add(0, self.rows, weights).index_select(0, self.rows)


def _multiply(matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
    return _sum_rows(dense, matrix.columns, matrix.row_offsets, values)


def _multiply_transposed(matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
    values = values.index_select(0, matrix.column_order)
    return _sum_rows(dense, matrix.transposed_rows, matrix.column_offsets, values)


def _sum_rows(dense: Tensor, indices: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    """Multiply by a CSR matrix. `embedding_bag` is several times faster than `torch.sparse.mm`."""
    weights = weights.detach()
    if weights.is_cpu and not (is_nonzero := weights.numpy() != 0).all():
        # Skip what dropout removed. On a GPU, the synchronization would cost more than it saves.
        nonzero = torch.from_numpy(np.flatnonzero(is_nonzero))
        offsets = torch.searchsorted(nonzero, offsets)
        indices, weights = indices.index_select(0, nonzero), weights.index_select(0, nonzero)
    return functional.embedding_bag(
        indices,
        dense.detach().contiguous(),
        offsets,
        mode="sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )


def _sample_product(matrix: SparseMatrix, left: Tensor, right: Tensor) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        pattern = torch.sparse_csr_tensor(
            matrix.row_offsets, matrix.columns, matrix.values, matrix.shape, check_invariants=False
        )
    return torch.sparse.sampled_addmm(pattern, left, right.T, beta=0).values()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
        context.matrix = matrix
        context.save_for_backward(values, dense)
        return _multiply(matrix, values, dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor]:
        matrix, (values, dense) = context.matrix, context.saved_tensors
        gradient = gradient.contiguous()
        return (
            None,
            _sample_product(matrix, gradient, dense) if context.needs_input_grad[1] else None,
            _multiply_transposed(matrix, values, gradient),
        )


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, left: Tensor, right: Tensor) -> Tensor:
        context.matrix = matrix
        context.save_for_backward(left, right)
        return _sample_product(matrix, left, right).clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        matrix, (left, right) = context.matrix, context.saved_tensors
        gradient = gradient.contiguous()
        return (
            None,
            _multiply(matrix, gradient, right),
            _multiply_transposed(matrix, gradient, left),
        )
