import base64
import gzip
import json
import re

import numpy as np
import pytest
from scipy import sparse

from affinity.graph.counts import Counts, PairFloor, Strata
from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.report import views
from affinity.report.page import render
from tests.results import audiences, counts_of, details_for


def page_of(counts, **settings):
    method = MethodSettings(**settings)
    return render(counts, find_communities(counts, method), method, details_for(counts)).decode()


def data_in(page):
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'id="data"[^>]*>([^<]*)', page)[1])))


@pytest.mark.parametrize("floor", [None, 0.15])
@pytest.mark.parametrize("settings", [{}, {"method": "paper", "tau": 0.25, "weighted": True, "communities": 2}])
def test_every_stop_of_the_slider_is_what_the_method_finds(floor, settings):
    counts = counts_of(audiences(), floor=floor)
    data = data_in(page_of(counts, **settings))
    for method, slider in data["methods"].items():
        assert len(slider["views"]) >= 6
        own = settings if method == data["method"] else settings | {"method": method, "tau": "auto"}
        chosen = find_communities(counts, MethodSettings(**own)).threshold.tau
        assert slider["views"][slider["chosen"]]["tau"] == chosen
        for view in slider["views"]:
            found = find_communities(counts, MethodSettings(**own | {"tau": view["tau"]}))
            assert view["edges"] == len(found.edges.src)
            assert [one["members"] for one in view["communities"]] == [
                one.members.tolist() for one in found.communities
            ]


def test_the_findings_can_be_read_without_scripts():
    counts = counts_of(audiences())
    text = re.sub(r"\s+", " ", re.sub(r"<script.*|<style.*?</style>|<[^>]*>", "", page_of(counts), flags=re.DOTALL))
    inside = sum(
        sent for name, sent in zip(counts.sites, counts.bytes, strict=True) if not re.match("other|search", name)
    )
    assert f"3 communities of sites carry {inside / counts.bytes.sum():.0%} of the traffic" in text
    assert "1 site in more than one community pay.com" in text
    assert "single sites led by search.com plus the communities around news.com and 2 more." in text
    assert "Nearly everyone visits search.com" in text
    assert "Skipped: IP address 1,234" in text


def test_a_window_of_the_store_shows_its_days_and_its_notes():
    counts, method = counts_of(audiences()), MethodSettings()
    days = [{"day": f"2024-03-0{n}", "records": 1111 * n, "skipped": 0, "bytes": 0} for n in (4, 6)]
    details = details_for(counts) | {"days": days, "notes": ["<2024-03-05> is missing."]}
    page = render(counts, find_communities(counts, method), method, details).decode()
    for text in "2024-03-04 to 2024-03-06", "6,666", "&lt;2024-03-05&gt; is missing.":
        assert text in page


def test_a_large_graph_gets_fewer_stops_but_keeps_its_own(monkeypatch):
    monkeypatch.setattr(views, "WORK", 1)
    slider = data_in(page_of(counts_of(audiences()), tau=0.33))["methods"]["adjusted"]
    assert [view["tau"] for view in slider["views"]] == [0.2, 0.33, 0.4, 0.8]


def test_the_same_result_gives_the_same_page():
    assert page_of(counts_of(audiences())) == page_of(counts_of(audiences()))


def test_65000_sites_in_huge_communities_stay_under_5_mb():
    rng, sites, hubs = np.random.default_rng(0), 65_000, 20
    users = np.r_[np.full(hubs, 10**6), np.sort(rng.integers(50, 10**5, sites - hubs))[::-1]]
    rows = np.arange(hubs, sites).repeat(2)
    columns = np.column_stack([rng.integers(low, low + hubs // 2, sites - hubs) for low in (0, hubs // 2)]).ravel()
    shared = (users[rows] * rng.uniform(0.4, 1, len(rows))).astype(int)
    counts = Counts(
        sites=np.array([f"{rng.bytes(12).hex()}.example" for _ in range(sites)], object),
        users=users,
        requests=users * 10,
        bytes=rng.integers(0, 10**13, sites),
        total_users=10**7,
        shared=sparse.csr_array((shared, (rows, columns)), shape=(sites, sites)),
        strata=Strata(np.array([10**7]), users[np.newaxis]),
        floor=PairFloor(0.15),
    )
    page = page_of(counts)
    assert len(page.encode()) < 5_000_000
    data = data_in(page)
    assert len(data["names"]) == sites
    assert data["methods"]["adjusted"]["views"][0]["largest"] > 5000
