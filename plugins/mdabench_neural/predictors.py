"""The neural predictors: their parameters, and their departures from the authors' code.

Each follows its authors' released code, whose hyperparameters are the defaults. Three departures
are common to all. Kernels and graphs are built from the training pairs of each split, where
several of the programs read files that were built from all pairs. No test pair is read during
training. The random numbers differ, so a score matches the authors' only in distribution.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from mdabench import Matrix, MdabenchError, Predictor, TrainingData, require
lazy from mdabench_neural.networks.agaemd import fit_agaemd
lazy from mdabench_neural.networks.gaemda import fit_gaemda
lazy from mdabench_neural.networks.lightgcn import fit_lightgcn
lazy from mdabench_neural.networks.minimda import fit_minimda
lazy from mdabench_neural.networks.mkgat import fit_mkgat
lazy from mdabench_neural.networks.mmgcn import fit_mmgcn
lazy from mdabench_neural.networks.nimcgcn import fit_nimcgcn
lazy from mdabench_neural.networks.training import run_fit, select_device

MAX_DIMENSION = 4096
MAX_LAYERS = 16
MAX_HEADS = 32


@dataclass(frozen=True)
class NeuralPredictor(Predictor):
    """The base class of the predictors that need PyTorch.

    Attributes:
        epochs: The number of passes over the training data.
        learning_rate: The step size of Adam.
        dimension: The width of the widest hidden layer.
        device: "cuda", "cpu", or "auto" for CUDA where it is available.
    """

    category = "machine learning"
    fidelity = "from-code"
    groups = ("neural",)
    opt_in = True
    stochastic = True
    files = ()

    epochs: int = 300
    learning_rate: float = 0.001
    dimension: int = 256
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def __post_init__(self) -> None:
        require(self.epochs >= 1, self, "epochs >= 1")
        require(0 < self.learning_rate <= 1, self, "0 < learning_rate <= 1")
        require(4 <= self.dimension <= MAX_DIMENSION, self, f"4 <= dimension <= {MAX_DIMENSION}")
        require(self.device in ("auto", "cpu", "cuda"), self, "device in (auto, cpu, cuda)")

    @property
    def exclusive(self) -> bool:  # type: ignore[override]
        """Whether it trains on a GPU, which only one worker may use."""
        if self.device == "cpu" or find_spec("torch") is None:
            return False
        return self.device == "cuda" or select_device(self).type == "cuda"

    def validate_environment(self) -> None:
        """Check that PyTorch is installed, without importing it.

        Raises:
            MdabenchError: If it is not. The message gives the install command.
        """
        if find_spec("torch") is None:
            raise MdabenchError(
                f"Predictor '{self.name}' requires PyTorch, which is not installed. In a clone of "
                'the mdabench repository, run: pip install ".[neural]"'
            )


@dataclass(frozen=True)
class NeuralClassifier(NeuralPredictor):
    """A network that is trained against sampled negatives, and whose scores are logits.

    The negatives are drawn from the pairs that are unknown in training. Unlike the authors'
    negatives, they can therefore include test positives.

    Attributes:
        weight_decay: The weight decay of the optimizer.
        sampling: How the training negatives are drawn. The authors draw them uniformly.
    """

    threshold = 0.0

    weight_decay: float = 0.001
    sampling: Literal["uniform", "degree-matched"] = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.weight_decay <= 1, self, "0 <= weight_decay <= 1")


@dataclass(frozen=True)
class NIMCGCN(NeuralPredictor):
    """Matrix completion from random features that are convolved over the similarity graphs.

    The authors' stored similarities contain kernels of all pairs; here they are rebuilt.

    Attributes:
        negative_weight: The weight of an unknown pair in the squared error. A training pair has
            the weight `1 - negative_weight`.
    """

    name = "nimcgcn"
    citation = "Li, Zhang, Liu, Ning, Zhang and Zhou 2020, Bioinformatics 36:2538"
    cost = 6.0

    negative_weight: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.negative_weight < 1, self, "0 < negative_weight < 1")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_nimcgcn, self, data)


@dataclass(frozen=True)
class MMGCNLike(NeuralPredictor):
    """Graph convolutions over two similarities of each side, combined by channel attention.

    The network is the authors', but two of their four similarities come from a gene network that
    mdabench does not have. The integrated miRNA similarity replaces their miRNA functional view,
    and the Gaussian kernel their disease gene view, so the results are not those of MMGCN.
    """

    name = "mmgcn-like"
    citation = "Tang, Luo, Shen and Lai 2021, Brief Bioinform 22(6)"
    fidelity = "reconstruction"  # type: ignore[assignment]
    requires = ("sequences",)
    cost = 25.0

    epochs: int = 651

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_mmgcn, self, data)


@dataclass(frozen=True)
class GAEMDA(NeuralClassifier):
    """A graph auto-encoder whose graph holds the training positives and negatives, unlabeled.

    The authors' stored kernels come from all pairs, and they add the test pairs to the graph to
    predict; neither is done here. They score a pair once with each direction of the decoder;
    here the score is the mean of both. Their 100 epochs of 10 steps are 1,000 epochs here.

    Attributes:
        dropout: The dropout probability of every layer.
    """

    name = "gaemda"
    citation = "Li, Li, Nie, You and Bao 2021, Brief Bioinform 22(4)"
    cost = 25.0

    epochs: int = 1000
    dropout: float = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.dropout < 1, self, "0 <= dropout < 1")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_gaemda, self, data)


@dataclass(frozen=True)
class AGAEMD(NeuralClassifier):
    """A graph auto-encoder with multi-head attention, which rebuilds MISIM from its own graph.

    The authors' disease similarity for HMDD v2.0 has the kernel of all pairs where semantic
    model 1 is unavailable; here those entries are 0. The authors choose their threshold on the
    test labels; here it is a logit of 0.

    Attributes:
        dropout: The dropout probability of the inputs, attention weights and embeddings.
        layers: The number of attention layers.
        heads: The number of attention heads, each of width `dimension`.
        early_stopping_epochs: Training stops after this many consecutive epochs without a new
            minimum of the training loss.
    """

    name = "agaemd"
    citation = "Zhang, Fang, Sun, Xie, Lin and Gu, IEEE/ACM TCBB, doi 10.1109/TCBB.2022.3170843"
    cost = 180.0

    epochs: int = 5000
    learning_rate: float = 1e-4
    dimension: int = 200
    weight_decay: float = 0.01
    dropout: float = 0.6
    layers: int = 4
    heads: int = 6
    early_stopping_epochs: int = 101

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.dropout < 1, self, "0 <= dropout < 1")
        require(1 <= self.layers <= MAX_LAYERS, self, f"1 <= layers <= {MAX_LAYERS}")
        require(1 <= self.heads <= MAX_HEADS, self, f"1 <= heads <= {MAX_HEADS}")
        require(self.early_stopping_epochs >= 1, self, "early_stopping_epochs >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_agaemd, self, data)


@dataclass(frozen=True)
class MINIMDA(NeuralClassifier):
    """Mixed-order graph convolutions with a linear decoder: all diseases rank the miRNAs alike.

    As in the authors' code, the convolution weights stay at their random initial values. That
    code builds the kernels and the association graph from all pairs; here they are rebuilt. It
    leaves ties between neighbors to the sort routine; here the seed breaks them.

    Attributes:
        neighbors: The number of neighbors that each node selects in its similarity graph.
    """

    name = "minimda"
    citation = "Lou et al. 2022, Brief Bioinform 23(5):bbac159"
    cost = 3.0

    dimension: int = 64
    neighbors: int = 21

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.neighbors >= 1, self, "neighbors >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_minimda, self, data)


@dataclass(frozen=True)
class MKGAT(NeuralPredictor):
    """Laplacian-regularized least squares on kernels of graph attention embeddings.

    The authors' stored kernels come from all pairs; here they are rebuilt. A constant embedding,
    which their code divides by zero, is rescaled to zeros. They choose their threshold on the
    test labels; here none is declared.

    Attributes:
        gamma: The factor on the squared distances in the kernels of the embeddings.
        mirna_regularization: The weight of the miRNAs' Laplacian penalty.
        disease_regularization: The weight of the diseases' Laplacian penalty.
    """

    name = "mkgat"
    citation = "Wang and Chen 2022, Brief Bioinform 23(5)"
    cost = 1.5

    epochs: int = 10
    dimension: int = 128
    gamma: float = 2**-5
    mirna_regularization: float = 2**-3
    disease_regularization: float = 2**-3.7

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.gamma > 0, self, "gamma > 0")
        require(self.mirna_regularization > 0, self, "mirna_regularization > 0")
        require(self.disease_regularization > 0, self, "disease_regularization > 0")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_mkgat, self, data)


@dataclass(frozen=True)
class LightGCN(NeuralPredictor):
    """A generic recommender that propagates trained embeddings over the association graph.

    It was not published for this task: the diseases are its users and the miRNAs its items. Its
    loss compares miRNAs within one disease only, so nothing calibrates the scores across diseases.

    Attributes:
        layers: The number of propagation steps.
        weight_decay: The weight of the squared embeddings of a batch in the loss.
        batch_size: The number of triples in one step.
        select_epochs: Whether to select the number of epochs, up to `epochs`, on a held-out fifth
            of the training pairs before the final fit. The authors' code has no validation set.
    """

    name = "lightgcn"
    citation = "He, Deng, Wang, Li, Zhang and Wang 2020, SIGIR"
    cost = 8.0

    epochs: int = 1000
    dimension: int = 64
    layers: int = 3
    weight_decay: float = 1e-4
    batch_size: int = 2048
    select_epochs: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.layers <= MAX_LAYERS, self, f"0 <= layers <= {MAX_LAYERS}")
        require(0 <= self.weight_decay <= 1, self, "0 <= weight_decay <= 1")
        require(self.batch_size >= 1, self, "batch_size >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        return run_fit(fit_lightgcn, self, data)
