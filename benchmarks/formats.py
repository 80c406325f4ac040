"""Each log format: `affinity run` beside the same job with Spark's own readers and SQL.

    python -m benchmarks.formats [--records N] [--formats csv xdr squid] [--repeats N] [--discard]
    python -m benchmarks.formats --readers-only     # CPU time of the readers alone, with no Spark

The files stay in the cache folder: about 36 GB for all formats at 20 million records, unless --discard is given.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from affinity.logs.cleaning import Cleaner
from affinity.logs.reading import read_file
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally
from affinity.settings import flag_name
from benchmarks import peers
from benchmarks.harness import AFFINITY, CACHE, capture, measure_in_turn, print_table
from benchmarks.log_writers import FORMATS, XDR_POSITIONS, write_logs

RECORDS_PER_USER = 700  # as in the paper's capture
SITES = 65_000


def spark_records(spark, name, path):
    """`user` and `host`, as one who knows the files would read them: schemas given, and only what is needed."""
    read = spark.read

    def host_of(url):
        return f"substring_index(substring_index(substring_index({url}, '/', 3), '/', -1), ':', 1)"

    def columns(count):
        return read.schema(", ".join(f"c{position} string" for position in range(1, count + 1)))

    def json(schema):
        return read.schema(schema).json(path)

    def words(pattern, limit):
        return read.text(path).selectExpr(f"split(value, '{pattern}', {limit}) AS word")

    reader, user, host = {
        "parquet": (lambda: read.parquet(path), "user", "host"),
        "orc": (lambda: read.orc(path), "user", "host"),
        "csv": (lambda: columns(5).csv(path, header=True), "c1", "c3"),
        "tsv": (lambda: columns(4).csv(path, header=True, sep="\t"), "c2", host_of("c3")),
        "xdr": (
            lambda: columns(max(XDR_POSITIONS.values())).csv(path, sep="|", quote=""),
            f"c{XDR_POSITIONS['user']}",
            f"c{XDR_POSITIONS['host']}",
        ),
        "jsonl": (lambda: json("ClientIP string, ClientRequestHost string"), "ClientIP", "ClientRequestHost"),
        "squid": (lambda: words(" +", 8), "word[2]", host_of("word[6]")),
        "zeek": (lambda: columns(9).csv(path, sep="\t", comment="#", quote=""), "c3", "c9"),
        "zeek-json": (lambda: json("`id.orig_h` string, host string"), "`id.orig_h`", "host"),
        "w3c": (lambda: columns(9).csv(path, sep=" ", comment="#"), "c4", "c9"),
        "combined": (lambda: words(" ", 3), "word[1]", "substring_index(word[0], ':', 1)"),
        "suricata": (
            lambda: json(
                "event_type string, src_ip string, http struct<hostname: string>, tls struct<sni: string>"
            ).where("event_type IN ('http', 'tls')"),
            "src_ip",
            "coalesce(http.hostname, tls.sni)",
        ),
    }[name]
    return reader().selectExpr(f"{user} AS user", f"{host} AS host")


def run_peer(name, path, out):
    records = spark_records(peers.start_spark(), name, path)
    pq.write_table(peers.spark_sql_pairs(records, columnar=not FORMATS[name].line), out)


def files_of(name, records):
    folder = CACHE / f"formats_{records}" / name
    if not (folder / "_SUCCESS").exists():
        source = capture("--records", records, "--users", max(records // RECORDS_PER_USER, 100), "--sites", SITES)
        files = map(pq.ParquetFile, sorted(source.glob("*.parquet")))
        tables = (pa.table(batch) for file in files for batch in file.iter_batches(1_000_000))
        (write_logs(name, tables, folder) / "_SUCCESS").touch()
    return folder


def compare(name, folder, repeats):
    flags = [part for key, value in FORMATS[name].settings.items() for part in (flag_name(key), value)]
    with tempfile.TemporaryDirectory() as scratch:
        result, pairs = Path(scratch, "result"), Path(scratch, "pairs.parquet")
        commands = {
            "affinity": [*AFFINITY, "run", folder, "--out", result, *flags],
            "spark": [sys.executable, "-m", "benchmarks.formats", "--peer", name, folder, pairs],
        }
        ours, theirs = measure_in_turn(commands, repeats).values()
        if not peers.same_pairs(result / "pairs.parquet", pairs):
            raise SystemExit(f"{name}: the counts differ from Spark's")
    return {
        "affinity s": ours.seconds,
        "Spark s": theirs.seconds,
        "Times as fast": theirs.seconds / ours.seconds,
        "affinity GB": ours.peak_bytes / 1e9,
        "Spark GB": theirs.peak_bytes / 1e9,
    }


def time_reader(name, folder):
    cleaner, tally = Cleaner(ReadSettings(**FORMATS[name].settings), lambda path: b""), Tally()
    start = time.process_time()
    for path in sorted(folder.glob("part-*")):
        with pa.OSFile(str(path)) as stream:
            for _ in read_file(str(path), stream, cleaner, tally):
                pass
    return {"Records kept": tally.kept, "CPU ns a record": round((time.process_time() - start) / tally.read * 1e9)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--records", type=int, default=20_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--discard", action="store_true", help="delete each format's files after timing it")
    parser.add_argument("--readers-only", action="store_true")
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        run_peer(*args.peer)
        return
    rows = []
    for name in args.formats:
        folder = files_of(name, args.records)
        size = sum(path.stat().st_size for path in folder.iterdir())
        figures = time_reader(name, folder) if args.readers_only else compare(name, folder, args.repeats)
        rows.append({"Format": name, "Input GB": size / 1e9, **figures})
        print(rows[-1], file=sys.stderr)
        if args.discard:
            shutil.rmtree(folder)
    print_table(list(rows[0]), [row.values() for row in rows])


if __name__ == "__main__":
    main()
