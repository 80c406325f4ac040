import json

import numpy as np
import pandas as pd
import pytest

TOPICS = ("cars", "jazz", "tea")


def search_log():
    rng = np.random.default_rng(0)
    rows = []
    for user in range(300):
        for topic in TOPICS:
            query = f"{topic} {rng.choice(['buy', 'cheap', 'best', 'history'])}"
            url = f"https://{topic}.example.com/hidden{rng.integers(3)}?token=hidden"
            url = "https://portal.example.org/hidden" if rng.random() < 0.1 else url
            rows.append((f"person{user}", query.upper() if user % 2 else query, url))
    for user in range(6):
        rows.append((f"person{user}", "green tea", "https://tea.example.com/hidden0?token=hidden"))
        rows.append((f"person{user}", "never clicked", ""))
        rows.extend(
            (f"person{user}", query, "https://hidden.net/") for query in ("hidden@example.com", "hidden 555-010-4477")
        )
    # Four people, however many spellings and searches; and a page of several topics that one person clicked.
    rows += [
        (f"person{user}", query, "https://hidden.net/") for user in range(4) for query in ("hidden  ill", "Hidden ill")
    ]
    rows += [("person1", f"{topic} buy", "https://hidden.org/") for topic in TOPICS]
    return pd.DataFrame(rows, columns=["AnonID", "Query", "ClickURL"])


def test_planted_groups_are_found_and_nothing_private_is_written(spark, cli, tmp_path):
    log, out = search_log(), tmp_path / "out"
    log.to_csv(tmp_path / "log.tsv", sep="\t", index=False)
    outcome = cli("queries", tmp_path / "log.tsv", "--out", out)
    assert outcome.code == 0, outcome.err
    tables = {path.stem: pd.read_parquet(path) for path in out.glob("*.parquet")}

    log["Query"] = log["Query"].str.lower()
    shown = log[~log["Query"].str.contains("hidden")]
    queries = tables["queries"].set_index("query")
    assert queries["users"].to_dict() == shown.groupby("Query")["AnonID"].nunique().to_dict()
    groups = {frozenset(group.index) for _, group in queries.groupby("cluster")}
    assert groups == {frozenset(queries.index[queries.index.str.contains(word)]) for word in (*TOPICS, "never")}

    clicks = pd.crosstab(shown["Query"], shown["ClickURL"]).drop(index="never clicked", columns="")
    unit = clicks.div(np.linalg.norm(clicks, axis=1), axis=0)
    cosines = {(a, b): value for (a, b), value in (unit @ unit.T).rename_axis(None).stack().items() if a < b and value}
    assert tables["click_graph"].set_index(["source", "target"])["cosine"].to_dict() == pytest.approx(cosines)
    assert ["tea best", "tea cheap"] in tables["equivalent"][["query_a", "query_b"]].to_numpy().tolist()
    assert ["green tea", "tea best"] in tables["specific"][["specific", "general"]].to_numpy().tolist()
    portal_users = log[log["ClickURL"].str.contains("portal")]["AnonID"].nunique()
    assert tables["multi_topic"][["site", "topics", "users"]].to_numpy().tolist() == [
        ["portal.example.org", 3, portal_users]
    ]

    manifest = (out / "manifest.json").read_text()
    expected = {"read": len(log), "kept": len(shown), "skipped": {"rare_or_withheld_query": len(log) - len(shown)}}
    assert json.loads(manifest)["records"] == expected
    written = [outcome.out, outcome.err, manifest, *(path.read_text() for path in out.glob("*.csv"))]
    written += [table.to_csv() for table in tables.values()]
    assert not any(word in text for text in written for word in ("person1", "hidden"))


def test_a_table_with_usual_headings_whose_clicks_are_bare_paths(spark, cli, tmp_path):
    log, out = search_log(), tmp_path / "out"
    log["ClickURL"] = log["ClickURL"].str.removeprefix("https:/")
    log["URL"] = "https://search.example.com/"
    spark.createDataFrame(log).coalesce(1).createOrReplaceTempView("searches")
    outcome = cli("queries", "--table", "searches", "--out", out)
    assert outcome.code == 0, outcome.err
    assert pd.read_parquet(out / "queries.parquet")["cluster"].nunique() == len(TOPICS) + 1
    assert pd.read_parquet(out / "multi_topic.parquet")[["site", "topics"]].to_numpy().tolist() == [["", 3]]
    assert "--url-column" in cli("queries", "--table", "searches", "--out", out, "--url-column", "page").err
    assert cli("queries", "--out", out).code == 2


def test_a_log_with_only_rare_queries_is_refused(spark, cli, tmp_path):
    search_log().to_csv(tmp_path / "log.csv", index=False)
    outcome = cli("queries", tmp_path / "log.csv", "--out", tmp_path / "out", "--min-users", 500)
    assert outcome.code == 3
    assert "lower --min-users" in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_missing_column_is_named_with_its_own_flag(cli, tmp_path):
    search_log().rename(columns={"Query": "Typed"}).to_csv(tmp_path / "log.csv", index=False)
    outcome = cli("queries", tmp_path / "log.csv", "--out", tmp_path / "out")
    assert outcome.code == 3
    assert "--query-column" in outcome.err
    assert "host" not in outcome.err
