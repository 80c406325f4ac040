"""Small logs, as boolean matrices of users by sites."""

import numpy as np
from scipy import sparse

from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from benchmarks.in_memory import count_matrix


def name(column):
    return f"s{column:04}"


def counts_of(visits, **options):
    return count_matrix(sparse.csr_array(visits), [name(column) for column in range(visits.shape[1])], **options)


def number(counts, column):
    return list(counts.sites).index(name(column))


def find(counts, **settings):
    return find_communities(counts, MethodSettings(**settings))


def columns_of(counts, communities):
    return [{int(site[1:]) for site in counts.sites[community.members]} for community in communities]


def edge_set(edges):
    return set(zip(edges.src.tolist(), edges.dst.tolist(), strict=True))


def browsing(rng, users, sites, pull=4.0):
    """Heavy-tailed users and sites, and no community."""
    activity = rng.lognormal(0, 0.7, (users, 1))
    return rng.random((users, sites)) < 1 - np.exp(-activity * pull / (np.arange(sites) + 5))


def plant(rng, visits, columns, fans, rates):
    visits[np.ix_(fans, columns)] |= rng.random((len(fans), len(columns))) < rates


def with_communities(seed, users=400, sites=40):
    rng = np.random.default_rng(seed)
    visits = browsing(rng, users, sites)
    for _ in range(3):
        plant(rng, visits, rng.choice(sites, 6, False), rng.choice(users, users // 6, False), rng.uniform(0.4, 1, 6))
    return visits
