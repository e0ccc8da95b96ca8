"""A sparse autoencoder with one sigmoid hidden layer, trained by Adam in single precision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdabench import Indices, Matrix

_LEARNING_RATE = 1e-3
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
#: The distance of a mean activation from 0 and 1, where the sparsity penalty is infinite.
_ACTIVATION_MARGIN = 1e-6


def apply_sigmoid(values: Matrix) -> Matrix:
    """Apply the logistic function in place, and return `values`. `tanh` cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


@dataclass(frozen=True)
class Autoencoder:
    """The loss: half the mean squared error, plus weight decay, plus a sparsity penalty.

    Attributes:
        width: The number of hidden units.
        sparsity: The target of each unit's mean activation in a batch.
        sparsity_weight: The weight of the Kullback-Leibler divergences from that target.
        weight_decay: The weight of half the sum of the squared weights.
        epochs: The number of passes over the samples.
        batch_size: The number of samples in each step.
    """

    width: int
    sparsity: float
    sparsity_weight: float
    weight_decay: float
    epochs: int
    batch_size: int

    def fit_encoder(
        self, get_samples: Callable[[Indices], Matrix], samples: Indices, rng: np.random.Generator
    ) -> tuple[Matrix, Matrix]:
        """Train from Glorot's uniform weights and zero biases.

        Args:
            get_samples: Returns the float32 input vectors of some of `samples`.
            samples: The identifiers of the training samples.
            rng: The source of the initial weights and of the batches.

        Returns:
            The encoder's weights, inputs x hidden units, and its biases.
        """
        size = get_samples(samples[:1]).shape[1]
        limit = np.sqrt(6 / (size + self.width))
        initial = rng.uniform(-limit, limit, (2, size, self.width))
        # The encoder's weights, the decoder's transposed weights, and their biases.
        parameters = [a.astype(np.float32) for a in (*initial, *map(np.zeros, (self.width, size)))]
        moments = [np.zeros((2, *array.shape), np.float32) for array in parameters]
        step = 0
        for _ in range(self.epochs):
            order = rng.permutation(samples)
            for start in range(0, len(order), self.batch_size):
                batch = get_samples(order[start : start + self.batch_size])
                step += 1
                gradients = self._compute_gradients(batch, *parameters)
                for arrays in zip(parameters, gradients, moments, strict=True):
                    _apply_adam_step(*arrays, step)
        return parameters[0], parameters[2]

    def _compute_gradients(
        self, batch: Matrix, encoder: Matrix, decoder: Matrix, hidden_bias: Matrix, bias: Matrix
    ) -> list[Matrix]:
        hidden = apply_sigmoid(batch @ encoder + hidden_bias)
        output = apply_sigmoid(hidden @ decoder.T + bias)
        output_delta = (output - batch) * output * (1 - output) / len(batch)
        means = hidden.mean(axis=0).clip(_ACTIVATION_MARGIN, 1 - _ACTIVATION_MARGIN)
        penalty = (1 - self.sparsity) / (1 - means) - self.sparsity / means
        hidden_delta = output_delta @ decoder + self.sparsity_weight / len(batch) * penalty
        hidden_delta *= hidden * (1 - hidden)
        gradients = [batch.T @ hidden_delta, output_delta.T @ hidden]
        gradients[0] += self.weight_decay * encoder
        gradients[1] += self.weight_decay * decoder
        return [*gradients, hidden_delta.sum(axis=0), output_delta.sum(axis=0)]


def _apply_adam_step(parameter: Matrix, gradient: Matrix, moments: Matrix, step: int) -> None:
    """Update in place, overwriting `gradient`. A moment is stored divided by 1 - its beta."""
    first, second = moments
    first *= _BETA1
    first += gradient
    second *= _BETA2
    second += np.square(gradient, out=gradient)
    scale = ((1 - _BETA2**step) / (1 - _BETA2)) ** 0.5
    update = np.sqrt(second, out=gradient)
    update += _EPSILON * scale
    np.divide(first, update, out=update)
    update *= _LEARNING_RATE * scale * (1 - _BETA1) / (1 - _BETA1**step)
    parameter -= update
