"""`affinity overlap`: shared, exclusive and total reach of several sites."""

import argparse

from affinity import spark
from affinity.analysis.wording import percent, plural
from affinity.cli.options import add_json, add_master
from affinity.cli.output import print_json, print_table, say
from affinity.counting.settings import CountSettings
from affinity.daily.overlap import Overlap, overlap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sites", nargs="+", metavar="SITE", help="a site, host or URL")
    parser.add_argument("--store", required=True, metavar="DIR", help="the store")
    parser.add_argument("--from", dest="from_", metavar="DAY", help="the first day (default: the store's first)")
    parser.add_argument("--to", metavar="DAY", help="the last day (default: the store's last)")
    parser.add_argument("--allow-missing-days", action="store_true", help="go on if the store lacks some of the days")
    parser.add_argument(
        "--min-users",
        default=CountSettings.min_users,
        metavar="N",
        help="refuse sites with fewer users (default: %(default)s)",
    )
    parser.add_argument(
        "--max-sites-per-user",
        default=CountSettings.max_sites_per_user,
        metavar="N",
        help="leave out users with more sites (default: %(default)s)",
    )
    add_json(parser)
    add_master(parser)


def run(args: argparse.Namespace) -> None:
    spark.configure(args.master)
    limits = args.min_users, args.max_sites_per_user
    found = overlap(args.store, args.sites, args.from_, args.to, args.allow_missing_days, *limits)
    if args.json:
        print_json(vars(found))
    else:
        _print(found)


def _print(found: Overlap) -> None:
    say(f"{found.days[0]} to {found.days[-1]}: {plural(found.users, 'user')}")
    say(f"Total reach   {found.total:,} ({percent(found.total / found.users)}) visited any of the sites")
    say(f"Shared reach  {found.shared:,} ({percent(found.shared / found.users)}) visited all of them")
    say()
    rows = [(*site.values(), percent(site["exclusive"] / site["users"])) for site in found.sites]
    print_table(["site", "users", "exclusive", "of its users"], rows)
    if found.pairs:
        say()
        print_table(["site", "and site", "shared users"], [list(pair.values()) for pair in found.pairs])
    for note in found.notes:
        say()
        say(note)
