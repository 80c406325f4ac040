"""What a user could pick instead, each written as its expert would: from logs to exact pair counts.

    python -m benchmarks.peers PEER INPUT OUT.parquet [--top N] [--floor SHARE USERS]

Like the product, they hash user ids to 64 bits, map each distinct host once, and leave out heavy users. Unlike it,
they skip requests, bytes, record accounting, strata, communities and the report.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from affinity.counting.settings import CountSettings
from affinity.graph.counts import PairFloor
from affinity.logs.sites import sites_of

MEMORY_GB = 12
CORES = os.cpu_count()
DEFAULTS = CountSettings()


@dataclass(frozen=True)
class Job:
    top: int = DEFAULTS.top
    floor: PairFloor = field(default_factory=PairFloor)


def host_table(hosts):
    """`host` and `site` for the hosts that have a site. Sites are numbered in the order of the returned names."""
    sites = pa.array(sites_of(hosts.fill_null("").to_pylist(), "domain", private_suffixes=False), pa.string())
    names = pc.unique(sites).drop_null().sort()
    return pa.table({"host": hosts, "site": pc.index_in(sites, names)}).drop_null(), names


def pair_table(names, site_a, site_b, shared_users):
    return pa.table({"site_a": names.take(site_a), "site_b": names.take(site_b), "shared_users": shared_users})


def start_spark():
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.driver.memory": f"{MEMORY_GB}g",
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(8 * CORES),
    }
    return SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()


def spark_visits(records, job, columnar):
    """Distinct (user, rank) for the top sites, with their `users`; and the sites' names by rank.

    A columnar file is read twice, since the hosts alone are cheap and integers then make the distinct faster.
    """
    from pyspark.sql import functions as F

    spark = records.sparkSession
    records = records.select(F.xxhash64("user").alias("user"), "host")
    if not columnar:
        records = records.distinct().cache()
    hosts, names = host_table(records.select("host").distinct().toArrow()["host"].combine_chunks())
    visits = records.join(F.broadcast(spark.createDataFrame(hosts)), "host").select("user", "site")
    visits = visits.distinct().cache()
    heavy = visits.groupBy("user").count().where(F.col("count") > DEFAULTS.max_sites_per_user).select("user").cache()
    visits = visits.join(F.broadcast(heavy), "user", "left_anti")
    audiences = visits.groupBy("site").agg(F.count("*").alias("users")).where(F.col("users") >= DEFAULTS.min_users)
    top = audiences.toArrow().sort_by([("users", "descending"), ("site", "ascending")])[: job.top]
    ranks = spark.createDataFrame(top.append_column("rank", pa.array(np.arange(len(top), dtype=np.int32))))
    return visits.join(F.broadcast(ranks), "site").select("user", "rank", "users"), names.take(top["site"])


def spark_sql_pairs(records, job=Job(), columnar=False):
    """Distinct, then self-join. `records` is a DataFrame with `user` and `host`."""
    from pyspark.sql import functions as F

    visits, names = spark_visits(records, job, columnar)
    earlier = visits.select("user", F.col("rank").alias("a"))
    later = visits.select("user", F.col("rank").alias("b"), "users")
    keys = ["a", "b"] if job.floor.complete else ["a", "b", "users"]
    pairs = earlier.join(later, "user").where(F.col("a") < F.col("b")).groupBy(*keys).count()
    if not job.floor.complete:
        pairs = pairs.where((F.col("count") >= job.floor.users) & (F.col("count") / F.col("users") >= job.floor.share))
    found = pairs.toArrow()
    return pair_table(names, found["a"], found["b"], found["count"])


def mllib_pairs(records, job):
    """Distinct, then MLlib's Gramian. The vectors are built in the JVM, so no row passes through Python."""
    from pyspark.ml.feature import CountVectorizerModel
    from pyspark.mllib.linalg.distributed import RowMatrix
    from pyspark.mllib.util import MLUtils
    from pyspark.sql import functions as F

    visits, names = spark_visits(records, job, columnar=True)
    baskets = visits.groupBy("user").agg(F.collect_list(F.col("rank").cast("string")).alias("sites"))
    vocabulary = [str(rank) for rank in range(len(names))]
    vectors = CountVectorizerModel.from_vocabulary(vocabulary, "sites", "vector").transform(baskets).select("vector")
    gramian = (
        RowMatrix(MLUtils.convertVectorColumnsFromML(vectors), numCols=len(names)).computeGramianMatrix().toArray()
    )
    a, b = np.nonzero(np.triu(gramian, 1))
    return pair_table(names, a, b, gramian[a, b].astype(np.int64))


def duckdb_pairs(folder, job, with_scipy):
    """Distinct in DuckDB, then its self-join or SciPy's product."""
    import duckdb

    with tempfile.TemporaryDirectory() as scratch:
        db = duckdb.connect(
            config={
                "threads": CORES,
                "memory_limit": f"{MEMORY_GB}GB",
                "temp_directory": scratch,
                "preserve_insertion_order": False,
            }
        )
        db.read_parquet(f"{folder}/**/*.parquet").create_view("records")
        hosts, names = host_table(db.sql("SELECT DISTINCT host FROM records").to_arrow_table()["host"].combine_chunks())
        db.register("hosts", hosts)
        db.execute(
            'CREATE TABLE visits AS SELECT DISTINCT hash("user") AS u, site FROM records JOIN hosts USING (host)'
        )
        db.execute(
            f"""
            CREATE TABLE heavy AS SELECT u FROM visits GROUP BY u HAVING count(*) > {DEFAULTS.max_sites_per_user};
            CREATE VIEW counted AS SELECT * FROM visits ANTI JOIN heavy USING (u);
            CREATE TABLE top AS
                SELECT site, count(*) AS users, (row_number() OVER (ORDER BY count(*) DESC, site) - 1)::INT AS rank
                FROM counted GROUP BY site HAVING users >= {DEFAULTS.min_users} ORDER BY rank LIMIT {job.top};
            CREATE TABLE analysed AS SELECT u, rank FROM counted JOIN top USING (site);
            DROP TABLE visits;
            """
        )
        top = db.sql("SELECT site, users FROM top ORDER BY rank").to_arrow_table()
        if with_scipy:
            visits = db.sql("SELECT u, rank FROM analysed").to_arrow_table()
            db.close()
            found = _scipy_pairs(visits, top["users"].to_numpy(), job.floor)
        else:
            found = (
                db.sql(
                    f"""
                SELECT a, b, shared FROM (
                    SELECT x.rank AS a, y.rank AS b, count(*) AS shared
                    FROM analysed x JOIN analysed y ON x.u = y.u AND x.rank < y.rank GROUP BY ALL
                ) JOIN top ON b = rank WHERE shared >= {job.floor.users} AND shared / users >= {job.floor.share}
                """
                )
                .to_arrow_table()
                .columns
            )
    return pair_table(names.take(top["site"]), *found)


def _scipy_pairs(visits, audiences, floor, rows_at_once=2048):
    """On all cores. Where all pairs are kept, it borrows the product's mix of dense and sparse products."""
    from scipy import sparse

    from affinity.counting.products import add_all_pairs

    users = visits["u"].combine_chunks().dictionary_encode().indices.to_numpy()
    by_user = sparse.csr_array((np.ones(len(users), np.int32), (users, visits["rank"].to_numpy())))

    def of_users(core):
        shared = np.zeros((len(audiences),) * 2, np.int32)
        add_all_pairs(shared, by_user[core::CORES])
        return shared

    def of_rows(start):
        product = (by_site[start : start + rows_at_once] @ by_user[:, : start + rows_at_once]).tocoo()
        a, b, shared = product.col, product.row + start, product.data
        kept = (a < b) & floor.keeps(shared, audiences[b])
        return a[kept], b[kept], shared[kept]

    with ThreadPoolExecutor(CORES) as threads:
        if floor.complete:
            shared = np.tril(sum(threads.map(of_users, range(CORES))), -1)
            return *np.nonzero(shared), shared[shared > 0]
        by_site = by_user.T.tocsr()
        found = threads.map(of_rows, range(0, len(audiences), rows_at_once))
        return [np.concatenate(column) for column in zip(*found, strict=True)]


def through_a_data_frame(path, job):
    """No peer, but the product's slowest way in, which must not lose to one."""
    import affinity

    with tempfile.TemporaryDirectory() as scratch:
        return affinity.run(start_spark().read.parquet(path), Path(scratch), top=job.top).table("pairs")


def same_pairs(left: Path, right: Path) -> bool:
    """Whether two Parquet files hold the same pairs with the same counts, in any order and direction."""

    def ordered(path):
        table = pq.read_table(path)
        a, b = (table[column].cast(pa.string()) for column in ("site_a", "site_b"))
        columns = [pc.min_element_wise(a, b), pc.max_element_wise(a, b), table["shared_users"].cast(pa.int64())]
        return pa.table(columns, names=["a", "b", "shared"]).sort_by([("a", "ascending"), ("b", "ascending")])

    return ordered(left).equals(ordered(right))


PEERS = {
    "spark-sql": lambda path, job: spark_sql_pairs(start_spark().read.parquet(path), job, columnar=True),
    "mllib": lambda path, job: mllib_pairs(start_spark().read.parquet(path), job),
    "duckdb-join": lambda path, job: duckdb_pairs(path, job, with_scipy=False),
    "duckdb-scipy": lambda path, job: duckdb_pairs(path, job, with_scipy=True),
    "affinity-data-frame": through_a_data_frame,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("input")
    parser.add_argument("out")
    parser.add_argument("--top", type=int, default=DEFAULTS.top)
    parser.add_argument("--floor", nargs=2, type=float, default=(0, 1), metavar=("SHARE", "USERS"))
    args = parser.parse_args()
    job = Job(args.top, PairFloor(args.floor[0], int(args.floor[1])))
    pq.write_table(PEERS[args.peer](args.input, job), args.out)


if __name__ == "__main__":
    main()
