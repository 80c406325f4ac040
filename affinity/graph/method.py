"""From counts to communities, in the three steps of Liu and Ansari (2014).

`paper` is their rule. `adjusted` takes the same steps on affinity beyond chance. docs/method.md has both in full.
"""

from affinity.errors import UsageError
from affinity.graph.communities import by_influence, distinct
from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Edges, Findings
from affinity.graph.floor import lowest_tau
from affinity.graph.notes import notes_on
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import choose_threshold, sweep_start
from affinity.graph.weights import member_tau, universal_sites, weigh

__all__ = ["communities_at", "find_communities", "lowest_tau", "weigh"]


def find_communities(counts: Counts, settings: MethodSettings, candidates: Edges | None = None) -> Findings:
    """To try many values of tau, pass `weigh(counts, settings.method)` as `candidates`."""
    method, lowest = settings.method, lowest_tau(counts, settings.method)
    least = max(sweep_start(method), lowest)
    if settings.tau != "auto":
        if settings.tau < lowest:
            raise UsageError(
                f"--tau {settings.tau:g} needs pairs that these counts left out to save space. "
                f"Use {lowest:g} or more, or run on the logs again with --tau {settings.tau:g}."
            )
        least = min(least, settings.tau)
    if candidates is None:
        candidates = weigh(counts, method, member_tau(least, method))

    threshold = choose_threshold(candidates, len(counts.sites), settings, lowest)
    edges, communities = communities_at(counts, settings, candidates, threshold.tau)
    notes = tuple(notes_on(counts, settings, threshold, communities))
    return Findings(threshold, edges, communities, universal_sites(counts), notes)


def communities_at(
    counts: Counts, settings: MethodSettings, candidates: Edges, tau: float
) -> tuple[Edges, tuple[Community, ...]]:
    """The sparsified graph and its communities at one tau, with no sweep and no check against the floor."""
    edges = candidates.take(candidates.weight >= tau)
    if settings.method == "paper":
        return edges, tuple(by_influence(counts, edges, edges, settings.weighted, settings.communities))
    ties = candidates.take(candidates.weight >= member_tau(tau, settings.method))
    return edges, tuple(distinct(by_influence(counts, edges, ties, settings.weighted), edges)[: settings.communities])
