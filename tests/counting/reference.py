"""The plain twin of the whole count: Python sets."""

from collections import Counter, defaultdict
from itertools import combinations


def count_with_sets(rows, top, min_users, max_sites_per_user):
    """From (user, site, bytes) rows: [(site, users, requests, bytes)], {pair: shared users}, users, heavy users."""
    sites_of = defaultdict(set)
    for user, site, _ in rows:
        sites_of[user].add(site)
    counted = {user for user, sites in sites_of.items() if len(sites) <= max_sites_per_user}
    audience, requests, sizes = defaultdict(set), Counter(), Counter()
    for user, site, size in rows:
        if user in counted:
            audience[site].add(user)
            requests[site] += 1
            sizes[site] += size
    ranked = sorted(
        (site for site in audience if len(audience[site]) >= min_users), key=lambda s: (-len(audience[s]), s)
    )
    ranked = ranked if top == "all" else ranked[:top]
    shared = {frozenset((a, b)): len(audience[a] & audience[b]) for a, b in combinations(ranked, 2)}
    sites = [(site, len(audience[site]), requests[site], sizes[site]) for site in ranked]
    return sites, {pair: users for pair, users in shared.items() if users}, len(counted), len(sites_of) - len(counted)


def sites_and_pairs(counts):
    """`Counts` in the same form."""
    pairs = counts.shared.tocoo()
    assert (pairs.col < pairs.row).all()
    names = zip(counts.sites[pairs.row], counts.sites[pairs.col], strict=True)
    sites = zip(counts.sites, counts.users.tolist(), counts.requests.tolist(), counts.bytes.tolist(), strict=True)
    return list(sites), dict(zip(map(frozenset, names), pairs.data.tolist(), strict=True))
