"""The sites of a capture: a few that nearly everyone visits, planted communities, and a Zipf tail of ordinary ones."""

from dataclasses import dataclass

import numpy as np

from affinity.synthetic import names
from affinity.synthetic.settings import CaptureSettings

UNIVERSAL_REACH = np.array([0.97, 0.94, 0.9, 0.86, 0.82])
LARGEST_COMMUNITY = len(names.ROLES)
SMALLEST_COMMUNITY = 6
HUB_RATE = 0.85  # the share of a community's fans who visit its hub
MEMBER_RATES = (0.2, 0.6)
FAN_SHARES = (0.02, 0.07)
STRAY_VISITORS = (0.1, 1.0)  # for each fan that a community's site has
GUESTS = 2  # the sites of each community that also belong to another
MOST_GUESTS_AND_OWN = LARGEST_COMMUNITY + GUESTS
WORLDWIDE_SHARE = 0.1  # of ordinary sites: as popular in every region
ABROAD = 0.02  # the pull of another region's site, against its pull at home


@dataclass(frozen=True)
class Planted:
    sites: np.ndarray  # the hub first
    rates: np.ndarray  # the share of fans who visit each
    region: int
    fans: float  # as a share of all users


@dataclass(frozen=True)
class World:
    names: list[str]  # the universal sites first
    communities: list[Planted]
    region_shares: np.ndarray
    popularity: np.ndarray  # regions by sites: the chance that one ordinary pick lands there


def build_world(settings: CaptureSettings) -> World:
    rng = np.random.default_rng([settings.seed, 0])
    site_names = [f"{name}.example" for name in names.UNIVERSAL]
    own: list[Planted] = []
    for number in range(settings.planted):
        size = int(rng.integers(SMALLEST_COMMUNITY, LARGEST_COMMUNITY + 1))
        if len(site_names) + size > settings.sites // 2:
            break
        rates = np.r_[HUB_RATE, rng.uniform(*MEMBER_RATES, size - 1)]
        fans = rng.uniform(*FAN_SHARES) * min(1, 20 / settings.planted)
        own.append(Planted(len(site_names) + np.arange(size), rates, number % settings.regions, fans))
        site_names += [names.community_site(number, place) for place in range(size)]

    first_ordinary = len(site_names)
    site_names += names.ordinary_sites(settings.sites - first_ordinary, rng)
    region_shares = 1 / (2 + np.arange(settings.regions))
    region_shares /= region_shares.sum()
    popularity = np.zeros((settings.regions, settings.sites))
    popularity[:, first_ordinary:] = _zipf_by_region(settings.sites - first_ordinary, settings.regions, rng)
    for community in own:
        strays = community.fans * community.rates * rng.uniform(*STRAY_VISITORS, len(community.sites))
        picks = region_shares[community.region] * settings.sites_per_user
        popularity[community.region, community.sites] = strays / picks
    popularity /= popularity.sum(axis=1, keepdims=True)
    return World(site_names, [_with_guests(host, own, rng) for host in own], region_shares, popularity)


def _zipf_by_region(sites: int, regions: int, rng: np.random.Generator) -> np.ndarray:
    turn = np.arange(sites) % regions
    at_home = (turn == np.arange(regions)[:, np.newaxis]) | (rng.random(sites) < WORLDWIDE_SHARE)
    pull = np.where(at_home, 1, ABROAD) / (np.arange(sites) // regions + 3)
    return pull / pull.sum(axis=1, keepdims=True)


def _with_guests(host: Planted, own: list[Planted], rng: np.random.Generator) -> Planted:
    """Overlap: some members of the region's next community draw about as many of this one's fans."""
    region = [community for community in own if community.region == host.region]
    lender = next((community for community in region if community.sites[0] > host.sites[0]), region[0])
    if lender is host:
        return host
    places = 1 + rng.choice(len(lender.sites) - 1, GUESTS, replace=False)
    rates = np.minimum(lender.rates[places] * lender.fans / host.fans, MEMBER_RATES[1])
    return Planted(np.r_[host.sites, lender.sites[places]], np.r_[host.rates, rates], host.region, host.fans)
