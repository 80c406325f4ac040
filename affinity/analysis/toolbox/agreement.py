"""How well communities agree with known categories. Both may overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from affinity.analysis.toolbox.network import rows
from affinity.errors import InputError

Category = tuple[str, ...]  # a path from the root; one step where labels are flat
MOST_PAIRS = 200_000


def agreement(communities: sparse.csr_array, labels: Sequence[frozenset[Category]], seed: int = 0) -> dict[str, Any]:
    """Score the labelled sites that are in a community. `labels` holds each site's categories.

    Purity is the share of members that have their community's commonest category. Accuracy is the same when no two
    communities may take the same category. For NMI, a site counts once, spread over its communities and categories.
    """
    labelled = np.flatnonzero([bool(categories) for categories in labels])
    labels, communities = [labels[site] for site in labelled.tolist()], communities[:, labelled]
    if not communities.nnz:
        raise InputError("No site of any community has a label. Check that the labels name sites as the graph does.")
    number = {category: position for position, category in enumerate(sorted(frozenset().union(*labels)))}
    held = np.array([(site, number[category]) for site, own in enumerate(labels) for category in sorted(own)])
    categories = sparse.csr_array((np.ones(len(held)), tuple(held.T)))
    table = communities @ categories
    in_communities = communities.sum(axis=0)
    spread = sparse.diags_array(1 / np.maximum(in_communities * categories.sum(axis=1), 1))
    hierarchical = any(len(category) > 1 for category in number)
    return {
        "labelled_sites": len(labelled),
        "categories": len(number),
        "coverage": np.count_nonzero(in_communities) / len(labelled),
        "nmi": _normalised_mutual_information(communities @ spread @ categories),
        "purity": float(table.max(axis=1).sum() / communities.nnz),
        "accuracy": _best_matching(table) / communities.nnz,
        "path_similarity": _path_similarities(communities, labels, seed) if hierarchical else None,
    }


def path_similarity(one: frozenset[Category], other: frozenset[Category]) -> float:
    """The tutorial's ODP similarity: the shared path over the longer path, for the closest two categories."""
    return max(_shared_levels(a, b) / max(len(a), len(b)) for a in one for b in other)


def _shared_levels(one: Category, other: Category) -> int:
    levels = min(len(one), len(other))
    return next((level for level in range(levels) if one[level] != other[level]), levels)


def _path_similarities(communities: sparse.csr_array, labels: list[frozenset[Category]], seed: int) -> dict[str, Any]:
    """A member's mean similarity to its fellow members, beside that of any two labelled sites."""
    rng = np.random.default_rng(seed)

    def mean_within(groups: list[np.ndarray]) -> tuple[float | None, bool]:
        members = sum(map(len, groups))
        partners = max(1, MOST_PAIRS // max(members, 1))
        total = 0.0
        for group in groups:
            # Each member meets the next few in a shuffled ring: all of them, unless that makes too many pairs.
            ring = [labels[site] for site in rng.permutation(group)]
            steps = range(1, min(len(ring) - 1, partners) + 1)
            met = (path_similarity(own, ring[place - step]) for place, own in enumerate(ring) for step in steps)
            total += sum(met) / len(steps)
        return (total / members if members else None), any(len(group) - 1 > partners for group in groups)

    within, sampled = mean_within([group for group in rows(communities) if len(group) > 1])
    baseline, sampled_baseline = mean_within([np.arange(len(labels))] if len(labels) > 1 else [])
    return {"within_communities": within, "any_pair": baseline, "estimated": sampled or sampled_baseline}


def _normalised_mutual_information(table: sparse.csr_array) -> float:
    """Mutual information over the mean of the two entropies."""
    joint = table / table.sum()
    apart = special.entr(joint.sum(axis=0)).sum() + special.entr(joint.sum(axis=1)).sum()
    return float(np.clip(2 * (apart - special.entr(joint.data).sum()) / apart, 0, 1)) if apart > 1e-12 else 1.0


def _best_matching(table: sparse.csr_array) -> float:
    """The largest sum of cells with no two in a row or a column."""
    table = table.T.tocsr() if table.shape[0] > table.shape[1] else table
    # The solver must match every row, so each gets a spare column, and every match 1 more than it is worth.
    worth = sparse.hstack([table + table.sign(), sparse.eye_array(table.shape[0])], format="csr")
    worth.indices, worth.indptr = worth.indices.astype(np.int32), worth.indptr.astype(np.int32)
    return float((worth[csgraph.min_weight_full_bipartite_matching(worth, maximize=True)] - 1).sum())
