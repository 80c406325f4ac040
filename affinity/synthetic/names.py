"""Invented names, all under the reserved top-level domain `example`."""

import numpy as np

UNIVERSAL = ("websearch", "phone-updates", "messenger", "ad-exchange", "push-alerts")
TOPICS = """
    football recipes anime travel chess fashion crypto gardening movies coding parenting cycling music pets jobs
    weather fitness comics cars science camping photos books fishing yoga puzzles property theatre sailing pottery
""".split()  # noqa: SIM905
ROLES = """
    hub news forum shop cdn live tips club video images daily wiki deals app reviews chat guide api stats market
    podcast events fans academy
""".split()  # noqa: SIM905
HOSTS = "www m static api img cdn login news video app mail files ads edge search shop".split()  # noqa: SIM905
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
PATHS = ("/", "/index.html", "/search?q={}", "/item/{}", "/img/{}.jpg", "/api/v1/feed?page={}", "/static/{}.js")


def community_site(community: int, place: int) -> str:
    """The hub of a community is its site 0."""
    again, topic = divmod(community, len(TOPICS))
    return f"{TOPICS[topic]}{again + 1 if again else ''}-{ROLES[place]}.example"


def ordinary_sites(count: int, rng: np.random.Generator) -> list[str]:
    """Distinct words of three or four syllables, with no hyphen, so unlike every other name."""
    length = 3 if count <= len(SYLLABLES) ** 3 else 4
    numbers = rng.choice(len(SYLLABLES) ** length, count, replace=False)
    digits = np.stack(np.unravel_index(numbers, (len(SYLLABLES),) * length), axis=1)
    return ["".join(word) + ".example" for word in np.array(SYLLABLES, object)[digits].tolist()]
