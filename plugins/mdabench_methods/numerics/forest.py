"""A random regression forest on pairs with 0/1 labels.

For the same seed, it grows the trees of scikit-learn's `RandomForestRegressor`. A feature belongs
to an item, a miRNA or a disease, so a split search sorts a node's distinct items and not its pairs,
and a leaf is a set of miRNAs times a set of diseases. The trees grow together, each depth first,
so that one array operation serves a node of every tree.
"""

from collections.abc import Iterator, Sequence
from itertools import batched, compress, pairwise
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from mdabench import Indices, Mask, Matrix, MdabenchError
from mdabench_methods.numerics.pairs import PairFeatures

#: Feature values that differ by no more than this are equal.
_RESOLUTION = 1e-7
#: One integer holds three sums over samples, with this many bits each: from the highest down, the
#: number of samples, their bootstrap weight, and the weight of the positives.
_SUM_BITS = 21
_MAX_SUM = 2**_SUM_BITS - 1
_ONE_SAMPLE, _ONE_WEIGHT = 1 << 2 * _SUM_BITS, 1 << _SUM_BITS
_MAX_SEED = 2**31 - 1
_TREES_PER_BATCH = 100
#: A step takes nodes until their samples times the drawn features exceed this.
_VALUES_PER_STEP = 4_000_000
_STEPS_PER_PRODUCT = 20

#: Leaves x items, whether the item reaches the leaf; and each leaf's packed sums.
type _Leaves = tuple[Mask, Indices]


def predict_forest(
    features: PairFeatures,
    pairs: Indices,
    labels: Mask,
    *,
    tree_count: int,
    split_share: float,
    leaf_size: int,
    seed: int,
) -> Matrix:
    """Fit a forest to `pairs`, and predict every pair.

    Args:
        features: The features of all pairs.
        pairs: The flat grid index of each sample.
        labels: The label of each sample.
        tree_count: The number of trees.
        split_share: The fraction of the features that a split chooses from.
        leaf_size: The minimum number of distinct samples in a leaf.
        seed: The equivalent of scikit-learn's `random_state`.

    Returns:
        The mean prediction of the trees, miRNAs x diseases.

    Raises:
        MdabenchError: If there are more than 2,097,151 samples.
    """
    if len(pairs) > _MAX_SUM:
        raise MdabenchError(f"A forest takes at most {_MAX_SUM:,} pairs; got {len(pairs):,}.")
    grower = _Grower(features, pairs, labels, split_share, leaf_size)
    total = np.zeros(features.shape)
    seeds = np.random.RandomState(seed).randint(_MAX_SEED, size=tree_count)
    batches = batched(seeds.tolist(), _TREES_PER_BATCH, strict=False)
    steps = (step for batch in batches for step in grower.grow_trees(batch))
    for leaves in batched(steps, _STEPS_PER_PRODUCT, strict=False):
        members, sums = map(np.concatenate, zip(*leaves, strict=True))
        rows, columns = map(_compress_mask, np.hsplit(members, [features.shape[0]]))
        weights, positives = _unpack_weights(sums)
        total += (rows.multiply((positives / weights)[:, None]).T @ columns).toarray()
    return total / tree_count


class _Node(NamedTuple):
    """A node that has yet to be split."""

    samples: Indices
    #: Whether each item, the miRNAs and then the diseases, passes the splits above the node.
    members: Mask
    sums: int
    #: The number of features that its ancestors found to be constant.
    constant_count: int


class _Tree:
    """A tree's bootstrap weights, its pending nodes, and scikit-learn's sequence of features."""

    def __init__(self, seed: int, sample_count: int, feature_count: int) -> None:
        draws = np.random.RandomState(seed).randint(sample_count, size=sample_count)
        self.weights = np.bincount(draws, minlength=sample_count).astype(np.uint8)
        self.stack: list[_Node] = []
        self._features = list(range(feature_count))
        self._state = np.random.RandomState(seed).randint(_MAX_SEED) or 1

    def draw_features(
        self, count: int, inherited_count: int, is_constant: Sequence[bool]
    ) -> tuple[list[int], int]:
        """Draw `count` features without replacement, or more until one is not constant.

        This is a Fisher-Yates shuffle with xorshift numbers. It moves constant features to the
        start of the list, after the `inherited_count` of the ancestors, and others to the end.

        Returns:
            The drawn features that are not constant, and the new number of constant features.
        """
        features, state = self._features, self._state
        start, end, undrawn_constants = inherited_count, len(features), inherited_count
        while start < end and (count > 0 or end == len(features)):
            count -= 1
            state ^= state << 13 & 0xFFFF_FFFF
            state ^= state >> 17
            state ^= state << 5 & 0xFFFF_FFFF
            index = start - undrawn_constants
            index += (state & _MAX_SEED) % (end - index)
            if index < start:
                undrawn_constants -= 1
            elif is_constant[features[index]]:
                features[index], features[start] = features[start], features[index]
                start += 1
            else:
                end -= 1
                features[index], features[end] = features[end], features[index]
        self._state = state
        return features[end:][::-1], start


class _FeatureTable:
    """The features of the items, the miRNAs and then the diseases, and their sort orders."""

    def __init__(self, features: PairFeatures) -> None:
        mirna_count, first = features.mirnas.shape
        #: The side of each feature, and the first item of each side.
        self.sides = np.repeat([0, 1], [first, features.diseases.shape[1]])
        self.first_items = np.array([0, mirna_count])
        #: Features x items, with NaN for the items of the other side.
        self.values = np.full((len(self.sides), sum(features.shape)), np.nan, np.float32)
        self.values[:first, :mirna_count] = features.mirnas.T
        self.values[first:, mirna_count:] = features.diseases.T
        self.order = np.argsort(self.values, axis=1)
        self.ranks = np.argsort(self.order, axis=1)
        self.sorted_values = np.take_along_axis(self.values, self.order, axis=1)


class _Splits(NamedTuple):
    """The best split of each node that has one."""

    #: Over all nodes.
    exists: Mask
    features: Indices
    thresholds: Matrix
    left_sums: Indices


class _SplitSearch:
    """The search in several nodes, from `histogram`: their packed sums, nodes x items."""

    def __init__(self, table: _FeatureTable, histogram: Indices, totals: Indices) -> None:
        self._table, self._histogram, self._totals = table, histogram, totals
        self._item_count = histogram.shape[1]
        cells = np.flatnonzero(histogram != 0)
        #: The items that have a sample, node by node, and their ranges, nodes x sides.
        self._items = cells % self._item_count
        first_cells = np.arange(len(totals))[:, None] * self._item_count + table.first_items
        self._starts = cells.searchsorted(first_cells)
        self._lengths = np.diff(self._starts.ravel(), append=len(cells)).reshape(-1, 2)

    def find_constant_features(self) -> Mask:
        """Return nodes x features: whether all samples of the node have equal values."""
        table = self._table
        # The values of a few items show that most features vary.
        probes = self._items[self._starts + np.arange(4)[:, None, None] * self._lengths // 4]
        values = table.values[np.arange(len(table.sides)), probes[..., table.sides]]
        is_constant = values.max(axis=0) <= values.min(axis=0) + _RESOLUTION
        cells, lengths = self._locate_values(*is_constant.nonzero())
        values, starts = table.values.take(cells), lengths.cumsum() - lengths
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        is_constant[is_constant.nonzero()] = high <= low + _RESOLUTION
        return is_constant

    def find_best_splits(self, drawn: Sequence[list[int]], leaf_size: int) -> _Splits:
        """Find each node's first split of least squared error, by its `drawn` features."""
        table, width = self._table, self._item_count
        counts = list(map(len, drawn))
        nodes, features = np.arange(len(drawn)).repeat(counts), np.concatenate(drawn).astype(int)
        cells, lengths = self._locate_values(nodes, features)
        # One sort orders the items within each segment, which is one feature in one node.
        segments, ends = np.arange(len(nodes)), lengths.cumsum()
        keys = table.ranks.take(cells) + (segments * width).repeat(lengths)
        keys = np.sort(keys.astype(np.min_scalar_type(len(nodes) * width)))
        cells = keys + ((features - segments) * width).repeat(lengths)
        values = table.sorted_values.take(cells)
        sums = self._histogram.take(table.order.take(cells) + (nodes * width).repeat(lengths))
        sums[ends[:-1]] -= self._totals[nodes[:-1]]
        left = sums.cumsum()
        right = self._totals[nodes].repeat(lengths) - left
        is_balanced = np.minimum(left, right) >= leaf_size * _ONE_SAMPLE
        cuts = np.flatnonzero(is_balanced[:-1] & (values[1:] > values[:-1] + _RESOLUTION))
        gains = _compute_gains(left.take(cuts)) + _compute_gains(right.take(cuts))
        bounds = cuts.searchsorted(np.append(0, ends)[np.cumsum([0, *counts])])
        best = cuts[[a + gains[a:b].argmax() for a, b in pairwise(bounds.tolist()) if a < b]]
        thresholds = (values[best].astype(float) + values[best + 1]) / 2
        return _Splits(np.diff(bounds) > 0, cells[best] // width, thresholds, left[best])

    def _locate_values(self, nodes: Indices, features: Indices) -> tuple[Indices, Indices]:
        """Return the table's flat indices for each node and feature in turn, and their counts."""
        ranges = nodes, self._table.sides[features]
        starts, lengths = self._starts[ranges], self._lengths[ranges]
        indices = np.arange(lengths.sum()) + (starts + lengths - lengths.cumsum()).repeat(lengths)
        return self._items.take(indices) + (features * self._item_count).repeat(lengths), lengths


class _Grower:
    """The samples and the parameters that all trees share."""

    def __init__(
        self, features: PairFeatures, pairs: Indices, labels: Mask, share: float, leaf_size: int
    ) -> None:
        self._table, self._leaf_size = _FeatureTable(features), leaf_size
        self._draw_count = max(1, int(share * len(self._table.sides)))
        #: Sides x samples.
        self._items = np.unravel_index(pairs, features.shape) + self._table.first_items[:, None]
        self._sums_per_weight = _ONE_WEIGHT + labels

    def grow_trees(self, seeds: Sequence[int]) -> Iterator[_Leaves]:
        """Grow a tree for each of `seeds`, and yield the leaves as they are found."""
        feature_count, item_count = self._table.values.shape
        trees = [_Tree(seed, len(self._sums_per_weight), feature_count) for seed in seeds]
        samples = [np.flatnonzero(tree.weights).astype(np.int32) for tree in trees]
        sums = [self._pack_sums(t.weights[s], s).sum() for t, s in zip(trees, samples, strict=True)]
        members = np.ones((len(trees), item_count), dtype=bool)
        yield self._push_nodes(trees, samples, members, np.array(sums), [0] * len(trees))
        while trees := [tree for tree in trees if tree.stack]:
            sizes = np.cumsum([len(tree.stack[-1].samples) for tree in trees]) * self._draw_count
            yield from self._split_nodes(trees[: sizes.searchsorted(_VALUES_PER_STEP) + 1])

    def _split_nodes(self, trees: Sequence[_Tree]) -> Iterator[_Leaves]:
        """Replace the top node of each of `trees` with its children."""
        by_node, *others = zip(*(tree.stack.pop() for tree in trees), strict=True)
        samples, (members, totals, inherited) = np.concatenate(by_node), map(np.array, others)
        weights = np.concatenate([t.weights.take(s) for t, s in zip(trees, by_node, strict=True)])
        sizes, sums = list(map(len, by_node)), self._pack_sums(weights, samples)
        # Each sample's miRNA and disease, as flat indices into nodes x items.
        cells = self._items.take(samples, axis=1)
        cells += np.arange(0, members.size, members.shape[1]).repeat(sizes)
        histogram = np.zeros(members.size, np.int64)
        for side in cells:
            np.add.at(histogram, side, sums)

        search = _SplitSearch(self._table, histogram.reshape(members.shape), totals)
        states = zip(
            trees, inherited.tolist(), search.find_constant_features().tolist(), strict=True
        )
        draws = (tree.draw_features(self._draw_count, *state) for tree, *state in states)
        drawn, constant_counts = zip(*draws, strict=True)
        exists, features, thresholds, left_sums = search.find_best_splits(drawn, self._leaf_size)
        yield members[~exists], totals[~exists]

        # An item of the other side has NaN, and is in both children. The left one goes on top.
        values, thresholds = self._table.values[features], thresholds[:, None]
        children = (
            (values <= thresholds, totals[exists] - left_sums),
            (values > thresholds, left_sums),
        )
        parents, counts = list(compress(trees, exists)), list(compress(constant_counts, exists))
        for is_excluded, child_sums in children:
            child_members = members.copy()
            child_members[exists] &= ~is_excluded
            indices = np.flatnonzero(child_members.take(cells).all(axis=0))
            own, bounds = samples.take(indices), indices.searchsorted(np.cumsum([0, *sizes]))
            parts = [own[a:b] for a, b in compress(pairwise(bounds.tolist()), exists)]
            yield self._push_nodes(parents, parts, child_members[exists], child_sums, counts)

    def _push_nodes(
        self,
        trees: Sequence[_Tree],
        samples: Sequence[Indices],
        members: Mask,
        sums: Indices,
        constant_counts: Sequence[int],
    ) -> _Leaves:
        """Add one node to each of `trees`, and return those that are leaves."""
        weights, positives = _unpack_weights(sums)
        is_pure = (positives == 0) | (positives == weights)
        is_leaf = is_pure | (sums // _ONE_SAMPLE < 2 * self._leaf_size)
        for index in np.flatnonzero(~is_leaf).tolist():
            node = _Node(samples[index], members[index], sums[index], constant_counts[index])
            trees[index].stack.append(node)
        return members[is_leaf], sums[is_leaf]

    def _pack_sums(self, weights: Indices, samples: Indices) -> Indices:
        return weights * self._sums_per_weight.take(samples) + _ONE_SAMPLE


def _unpack_weights(sums: Indices) -> tuple[Indices, Indices]:
    """Return the weight of all samples, and that of the positives."""
    return sums >> _SUM_BITS & _MAX_SUM, sums & _MAX_SUM


def _compute_gains(sums: Indices) -> Matrix:
    """Return by how much the mean label lowers the sum of squares."""
    weights, positives = _unpack_weights(sums)
    return positives * positives / weights


def _compress_mask(mask: Mask) -> csr_array:
    """Convert `mask` several times faster than `csr_array` does."""
    indices = np.flatnonzero(mask)
    starts = indices.searchsorted(np.arange(len(mask) + 1) * mask.shape[1])
    return csr_array((np.ones(len(indices)), indices % mask.shape[1], starts), mask.shape)
