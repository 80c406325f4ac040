"""Who visits what.

Each user has a run of numbered slots: one for each universal site, one for each site of each of their interests, and
their ordinary picks. A slot's site is a function of its number alone. So any process can make any stretch of the
capture without holding all visits, which at 3 million users are 100 million.
"""

import numpy as np

from affinity.synthetic.settings import CaptureSettings
from affinity.synthetic.world import MOST_GUESTS_AND_OWN, UNIVERSAL_REACH, build_world

ACTIVITY_SIGMA = 0.9
MOST_INTERESTS = 3
UNIVERSAL = len(UNIVERSAL_REACH)


def scramble(numbers: np.ndarray, key: int) -> np.ndarray:
    """SplitMix64's finaliser: distinct numbers give distinct values that look random."""
    mixed = (numbers.astype(np.uint64) + np.uint64(key)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


class Population:
    """People are numbered first, then lone crawlers, then the fleet."""

    def __init__(self, settings: CaptureSettings) -> None:
        self.settings = settings
        self.world = world = build_world(settings)
        rng = np.random.default_rng([settings.seed, 1])
        self.key = int(rng.integers(2**62))
        self.size = settings.users + settings.crawlers + settings.fleet
        self._region = rng.choice(settings.regions, settings.users, p=world.region_shares).astype(np.int8)
        activity = rng.lognormal(-(ACTIVITY_SIGMA**2) / 2, ACTIVITY_SIGMA, settings.users)

        # One row for each community, and a last, empty one that stands for no interest.
        self._sites = np.zeros((len(world.communities) + 1, MOST_GUESTS_AND_OWN), np.int32)
        self._rates = np.zeros(self._sites.shape)
        for row, community in enumerate(world.communities):
            self._sites[row, : len(community.sites)] = community.sites
            self._rates[row, : len(community.sites)] = community.rates
        self._lengths = np.count_nonzero(self._rates, axis=1)
        self._interests = self._draw_interests(activity, rng)

        picks = np.maximum(np.rint(activity * settings.sites_per_user), 1).astype(np.int64)
        people = UNIVERSAL + self._lengths[self._interests].sum(axis=0) + picks
        crawlers = np.full(self.size - settings.users, min(settings.crawler_sites, settings.sites))
        self.first_slots = np.r_[0, np.r_[people, crawlers].cumsum()]
        self.slots = int(self.first_slots[-1])
        self._crawl_order = rng.permutation(settings.sites)
        # All regions in one rising array: region r's share of it runs from r to r + 1.
        self._cumulative = world.popularity.cumsum()

    def visits(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The user and the site of each slot. Rising slots are much faster."""
        users = np.searchsorted(self.first_slots, slots, side="right") - 1
        places = slots - self.first_slots[users]
        human = users < self.settings.users
        sites = np.empty(len(slots), np.int64)
        sites[human] = self._browse(users[human], places[human], slots[human])
        sites[~human] = self._crawl(users[~human] - self.settings.users, places[~human])
        return users, sites

    def _draw_interests(self, activity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Active users have more interests."""
        communities = self.world.communities
        interests = np.full((MOST_INTERESTS, len(activity)), len(communities), np.int16)
        keenness = np.sqrt(activity) / np.sqrt(activity).mean() / MOST_INTERESTS
        for region, share in enumerate(self.world.region_shares):
            living = np.flatnonzero(self._region == region)
            bounds = np.cumsum([community.fans / share * (community.region == region) for community in communities])
            for row in interests:
                row[living] = np.searchsorted(bounds, rng.random(len(living)) / keenness[living], side="right")
        for later in range(1, MOST_INTERESTS):
            interests[later, (interests[:later] == interests[later]).any(axis=0)] = len(communities)
        return interests

    def _browse(self, users: np.ndarray, places: np.ndarray, slots: np.ndarray) -> np.ndarray:
        luck = self._luck(slots)
        ordinary = places >= UNIVERSAL
        sites = np.where(luck < UNIVERSAL_REACH[np.minimum(places, UNIVERSAL - 1)], places, -1)
        sites[ordinary] = -1
        places = places - UNIVERSAL
        for row in self._interests:
            interest = row[users]
            length = self._lengths[interest]
            inside = np.flatnonzero((places >= 0) & (places < length))
            cell = interest[inside], places[inside]
            sites[inside] = np.where(luck[inside] < self._rates[cell], self._sites[cell], -1)
            ordinary[inside] = False
            places -= length
        # A site that the user passes over becomes one more visit to their last ordinary pick.
        passed = np.flatnonzero((sites < 0) & ~ordinary)
        luck[passed] = self._luck(self.first_slots[users[passed] + 1] - 1)
        picking = np.flatnonzero(sites < 0)
        sites[picking] = np.searchsorted(self._cumulative, self._region[users[picking]] + luck[picking], side="right")
        return sites % self.settings.sites

    def _crawl(self, crawlers: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Each walks one shuffled list of all sites, from its own start and with its own stride."""
        sites = self.settings.sites
        walks, walk = np.unique(np.minimum(crawlers, self.settings.crawlers), return_inverse=True)
        start, stride = ((scramble(walks, self.key + salt) % np.uint64(sites)).astype(np.int64) for salt in (1, 2**40))
        while (cycles_early := np.gcd(stride, sites) != 1).any():
            stride += cycles_early
        return self._crawl_order[(start[walk] + stride[walk] * places) % sites]

    def _luck(self, slots: np.ndarray) -> np.ndarray:
        return (scramble(slots, self.key) >> np.uint64(11)) / 2.0**53
