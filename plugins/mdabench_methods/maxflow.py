"""MaxFlow: network information flow."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import maximum_flow

from mdabench import Mask, Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import apply_threshold, build_joint_network
from mdabench_methods.numerics.neighbors import average_within_groups

#: Capacities are integer thousandths.
_CAPACITY_SCALE = 1000
#: The capacity out of the source and into the sink. Twice this fits SciPy's 32 bits.
_MAX_CAPACITY = 10**9


@dataclass(frozen=True)
class MaxFlow(Predictor):
    """The part of a maximum flow out of a disease that leaves through each candidate miRNA.

    Written from the authors' code, but a reconstruction:

    - Only the total of a maximum flow is unique. Its division among the miRNAs, which is the score,
      depends on the order of the nodes and on the solver, here SciPy's (Dinic).
    - The dataset's disease similarity replaces the authors', which mixes MeSH and OMIM phenotypes.
    - On a dataset without families or clusters, every known pair has the same capacity.

    Attributes:
        mirna_threshold: The minimum similarity of an edge between miRNAs.
        disease_threshold: The same between diseases.
        pair_capacity: The capacity of a known pair, where a similarity of 1 has 1.
        family_damping: A family that is entirely known for a disease adds 1 / this to a capacity.
        cluster_damping: The same for a genomic cluster.
    """

    name = "maxflow"
    citation = "Yu, Chen and Lu 2017, Sci Rep 7:43792"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 0.5
    waived_checks = MappingProxyType(
        {"row-order": "a maximum flow is not unique, and the solver fills earlier miRNAs first"}
    )

    mirna_threshold: float = 0.4
    disease_threshold: float = 0.1
    pair_capacity: float = 10_000.0
    family_damping: float = 3.0
    cluster_damping: float = 5.0

    def __post_init__(self) -> None:
        for threshold in ("mirna_threshold", "disease_threshold"):
            require(0 <= getattr(self, threshold) <= 1, self, f"0 <= {threshold} <= 1")
        for positive in ("pair_capacity", "family_damping", "cluster_damping"):
            require(getattr(self, positive) > 0, self, f"{positive} > 0")

    def predict(self, data: TrainingData) -> Matrix:
        return _compute_flows(self._build_capacities(data), data.associations == 0)

    def _build_capacities(self, data: TrainingData) -> Matrix:
        by_family = average_within_groups(data.associations, data.families) / self.family_damping
        by_cluster = average_within_groups(data.associations, data.clusters) / self.cluster_damping
        network = build_joint_network(
            apply_threshold(data.mirna_similarity, self.mirna_threshold),
            data.associations * self.pair_capacity * (1 + by_family + by_cluster),
            apply_threshold(data.disease_similarity, self.disease_threshold),
        )
        return np.minimum(np.round(_CAPACITY_SCALE * network), _MAX_CAPACITY)


def _compute_flows(capacities: Matrix, candidates: Mask) -> Matrix:
    """Solve one flow per disease, on a network whose rows are selected from one table."""
    (mirna_count, disease_count), source = candidates.shape, len(capacities)
    sink = source + 1
    # The extra rows: an edge to the sink, no edge, and an edge to each disease in turn.
    table = np.pad(capacities.astype(np.int32), ((0, 2 + disease_count), (0, 2)))
    table[source, sink] = _MAX_CAPACITY
    np.fill_diagonal(table[sink + 1 :, mirna_count:], _MAX_CAPACITY)
    edges = csr_array(table)
    flows = np.zeros(candidates.shape)
    for disease, is_candidate in enumerate(candidates.T):
        rows = np.arange(sink + 1)
        # All that reaches a candidate can leave for the sink, so it needs no other edge.
        rows[np.flatnonzero(is_candidate)], rows[source] = source, sink + 1 + disease
        flow = maximum_flow(edges[rows], source, sink).flow
        # The sink's row is the last, and indexing it would add a quarter to the time.
        start = flow.indptr[sink]
        flows[flow.indices[start:], disease] = -flow.data[start:]
    return flows
