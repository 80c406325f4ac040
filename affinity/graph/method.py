"""From counts to communities, in the three steps of Liu and Ansari (2014).

`paper` is their rule. `adjusted` takes the same steps on affinity beyond chance. docs/method.md has both in full.
"""

from itertools import islice

from affinity.errors import UsageError
from affinity.graph.communities import by_influence, distinct
from affinity.graph.counts import Counts
from affinity.graph.findings import Edges, Findings
from affinity.graph.floor import lowest_tau
from affinity.graph.notes import notes_on
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import choose_threshold, sweep_start
from affinity.graph.weights import member_tau, universal_sites, weigh

__all__ = ["find_communities", "lowest_tau", "weigh"]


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
    edges = candidates.take(candidates.weight >= threshold.tau)
    if method == "paper":
        communities = tuple(islice(by_influence(counts, edges, edges, settings.weighted), settings.communities))
    else:
        ties = candidates.take(candidates.weight >= member_tau(threshold.tau, method))
        ranked = list(by_influence(counts, edges, ties, settings.weighted))
        communities = tuple(distinct(ranked, edges)[: settings.communities])
    notes = tuple(notes_on(counts, settings, threshold, communities))
    return Findings(threshold, edges, communities, universal_sites(counts), notes)
