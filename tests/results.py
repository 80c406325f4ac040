"""Small results made without Spark, from sets of users."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from affinity.graph.counts import PairFloor
from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.report.page import render
from affinity.storage.location import locate
from affinity.storage.publish import publish
from affinity.storage.result import load, result_files
from benchmarks.in_memory import count_matrix

USERS = 2000
TOPICS = {"news": range(300), "shop": range(300, 550), "game": range(550, 750)}
HOSTILE = [
    "</script><script>window.broken=1</script>",
    '<img src=x onerror="window.broken=1">',
    '=HYPERLINK("http://localhost","a,b")',
    "\x1b[2J\x07red\u202e[bold]",
    "two\nlines;@SUM(1)",
    "{{ 7*7 }}&amp;]]>%s",
    "__proto__",
    "名前" * 150,
]


def audiences(seed=0, topics=TOPICS):
    """Each topic has a hub, a CDN behind it and six smaller sites. pay.com serves both shop and game."""
    rng = np.random.default_rng(seed)

    def some(users, share):
        return {user for user in users if rng.random() < share}

    sites = {f"other{number}.org": some(range(USERS), 0.12) for number in range(60)}
    sites |= {"search.com": some(range(USERS), 0.97), "rare.org": {1, 2, 3}}
    for topic, fans in topics.items():
        sites[f"{topic}.com"] = set(fans)
        sites[f"{topic}-cdn.net"] = some(fans, 0.9)
        sites |= {f"{topic}{number}.com": some(fans, 0.3) for number in range(6)}
    sites["pay.com"] = some(range(400, 700), 0.3)
    return sites


def hostile_audiences():
    sites = audiences()
    plain = ["news.com", "news-cdn.net", *(f"news{number}.com" for number in range(6))]
    return {dict(zip(plain, HOSTILE, strict=True)).get(name, name): users for name, users in sites.items()}


def counts_of(sites, top=1000, site_bytes=None, floor=None):
    """A site sends 1,000 bytes for each user, unless `site_bytes` says otherwise."""
    users = [user for audience in sites.values() for user in audience]
    columns = np.repeat(np.arange(len(sites)), [len(audience) for audience in sites.values()])
    counts = count_matrix(sparse.csr_array((np.ones(len(users), int), (users, columns))), list(sites), top)
    sent = [(site_bytes or {}).get(name, 1000 * size) for name, size in zip(counts.sites, counts.users, strict=True)]
    counts = replace(counts, bytes=np.array(sent, np.int64))
    if floor is None:
        return counts
    pairs = counts.shared.tocoo()
    kept = PairFloor(floor).keeps(pairs.data, counts.users[pairs.row])
    shared = sparse.csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), shape=pairs.shape)
    return replace(counts, shared=shared, floor=PairFloor(floor))


def details_for(counts, level="domain"):
    kept = int(counts.requests.sum())
    return {
        "records": {"read": kept + 1234, "kept": kept, "skipped": {"ip_address": 1234}},
        "settings": {"level": level, "private_suffixes": False, "top": 1000, "min_users": 5, "max_sites_per_user": 99},
        "columns": {"format": "csv", "user": "user", "host": "host"},
        "heavy_users": 0,
        "aliases": {},
        "notes": [],
    }


def save(folder, counts, findings=None, level="domain", report=False, aliases=None, **settings):
    method, details = MethodSettings(**settings), details_for(counts, level) | {"aliases": aliases or {}}
    findings = findings or find_communities(counts, method)
    page = {"report.html": render(counts, findings, method, details)} if report else {}
    publish(locate(folder), page | result_files(counts, findings, method, details))
    return load(folder)
