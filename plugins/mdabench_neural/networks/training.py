"""Device selection, seeding and optimization, shared by all networks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from mdabench import Mask, Matrix, MdabenchError, TrainingData
lazy from mdabench_neural.predictors import NeuralPredictor

#: Trains a network on a device and returns its miRNAs x diseases scores.
type FitFunction[P] = Callable[[P, TrainingData, torch.device], Tensor]


def select_device(predictor: NeuralPredictor) -> torch.device:
    """Resolve a predictor's `device` parameter.

    Args:
        predictor: The predictor. With `device="auto"`, CUDA is selected where it is available.

    Returns:
        The device to train on.

    Raises:
        MdabenchError: If `device` is "cuda" and PyTorch detects no CUDA device.
    """
    if predictor.device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if predictor.device == "cuda":
        raise MdabenchError(
            f"{predictor.name}: device is 'cuda', but PyTorch {torch.__version__} detects no "
            "CUDA device. Use device=auto or device=cpu."
        )
    return torch.device("cpu")


def run_fit[P: NeuralPredictor](fit: FitFunction[P], predictor: P, data: TrainingData) -> Matrix:
    """Call a fit function reproducibly on the predictor's device.

    Args:
        fit: The function that trains the network.
        predictor: The parameters of the network.
        data: The training data, whose seed seeds PyTorch.

    Returns:
        The scores, miRNAs x diseases.
    """
    device = select_device(predictor)
    with _seed_torch(data.seed, device), torch.enable_grad():
        return fit(predictor, data, device).detach().cpu().double().numpy()


@contextmanager
def _seed_torch(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch and select deterministic CUDA kernels, then restore its global state."""
    with torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cpu":
            yield
            return
        torch.cuda.manual_seed(seed)
        previous_mode = torch.get_deterministic_debug_mode()
        torch.set_deterministic_debug_mode("error")
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(previous_mode)


def to_tensor(array: Matrix | Mask) -> Tensor:
    """Copy an array to a single-precision CPU tensor.

    Args:
        array: The array, which may be read-only.

    Returns:
        The copy.
    """
    return torch.tensor(array, dtype=torch.float32).contiguous()


class Adam:
    """PyTorch's fused Adam with its default constants.

    It uses the functional interface, because constructing `torch.optim.Adam` imports the
    compiler, which takes longer than the smaller networks take to train.

    Attributes:
        parameters: The tensors to update.
        learning_rate: The step size.
        weight_decay: The multiple of each parameter that is added to its gradient.
        decoupled: Whether to shrink the parameters directly instead, as AdamW does.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        learning_rate: float,
        weight_decay: float = 0.0,
        *,
        decoupled: bool = False,
    ) -> None:
        self.parameters: list[Tensor] = list(parameters)
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.decoupled = decoupled
        self._first_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self._second_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self._step_counts = [torch.zeros((), device=tensor.device) for tensor in self.parameters]

    def apply_step(self, loss: Tensor) -> None:
        """Update the parameters by one step.

        Args:
            loss: The scalar to minimize.
        """
        gradients = torch.autograd.grad(loss, self.parameters)
        with torch.no_grad():
            adam(
                self.parameters,
                # The fused kernel needs each gradient in the memory layout of its parameter.
                [gradient.contiguous() for gradient in gradients],
                self._first_moments,
                self._second_moments,
                [],
                self._step_counts,
                fused=True,
                decoupled_weight_decay=self.decoupled,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
