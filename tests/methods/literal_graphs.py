"""Ward's linkage and the node features, written out without matrix algebra."""

from collections import Counter
from itertools import combinations

import numpy as np

import mdabench
from tests.methods.small_cases import build_random_case, build_training_data, find_neighbors


def literal_ward(S, height):
    """Return each item's cluster, as a tuple of items, by the Lance-Williams recurrence."""
    clusters = {(a,) for a in range(len(S))}
    squares = {frozenset((a, b)): (1 - S[a[0], b[0]]) ** 2 for a, b in combinations(clusters, 2)}
    while squares and squares[pair := min(squares, key=squares.get)] <= height**2:
        (a, b), merged = pair, squares.pop(pair)
        clusters -= pair
        for c in clusters:
            total = sum(len(x + c) * squares.pop(frozenset((x, c))) for x in pair)
            squares[frozenset((a + b, c))] = (total - len(c) * merged) / len(a + b + c)
        clusters.add(a + b)
    return [next(cluster for cluster in clusters if a in cluster) for a in range(len(S))]


def literal_centralities(graph):
    """Enumerate all shortest paths. The eigenvector must be unique."""
    size = len(graph)
    betweenness, distance_sums = np.zeros((2, size))
    for source in range(size):
        paths, visited = [(source,)], {source}
        while paths := [
            (*path, b)
            for path in paths
            for b in np.flatnonzero(graph[path[-1]])
            if b not in visited
        ]:
            counts = Counter(path[-1] for path in paths)
            visited |= set(counts)
            distance_sums[source] += len(counts) * (len(paths[0]) - 1)
            for path in paths:
                betweenness[list(path[1:-1])] += 0.5 / counts[path[-1]]
    eigenvector = abs(np.linalg.eigh(graph)[1][:, -1])
    steps = np.array([row / row.sum() if row.any() else np.ones(size) / size for row in graph])
    pagerank = np.linalg.solve(np.eye(size) - 0.85 * steps.T, np.full(size, 0.15 / size))
    closeness = [total and 1 / total for total in distance_sums]
    return np.c_[betweenness, closeness, eigenvector / eigenvector.max(), pagerank]


def literal_graph_features(S, statistics, count):
    graph = (S.mean() < S) * (1 - np.eye(len(S)))
    rows = []
    for a in range(len(S)):
        nearest = find_neighbors(S, a, count)
        weighted = [S[a, b] * statistics[b] for b in nearest]
        means = statistics[nearest].mean(axis=0), np.mean(weighted, axis=0)
        rows.append(np.r_[graph[a].sum(), S[a, nearest], *means])
    return np.c_[rows, literal_centralities(graph)]


def build_untied_case(*, empty=False):
    """Return training data whose similarities, the Gaussian kernel's included, never tie."""
    known, rng = build_random_case(empty=empty).associations, np.random.default_rng(1)
    uppers = (np.triu(rng.random((size, size)), 1) for size in known.shape)
    SM, SD = (mdabench.Similarity.of(upper + upper.T + np.eye(len(upper))) for upper in uppers)
    return build_training_data(known, SM, (SD,))
