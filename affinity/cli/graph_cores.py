"""`affinity graph cores`."""

import argparse
import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from affinity import spark
from affinity.analysis.toolbox.settings import CoreSettings
from affinity.analysis.wording import plural
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_inputs, add_master, add_settings, given_settings
from affinity.cli.output import print_json, print_table, say
from affinity.errors import UsageError
from affinity.logs.settings import ReadSettings
from affinity.progress import log
from affinity.storage.inputs import list_inputs

if TYPE_CHECKING:
    from affinity.analysis.toolbox.trawling import Catch
    from affinity.counting.scan import Scan

SITES_SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--store", metavar="DIR", help="read the days --from to --to of this store, instead of logs")
    parser.add_argument("--allow-missing-days", action="store_true", help="go on if the store lacks some of the days")
    add_master(parser)
    add_settings(parser, CoreSettings, "the cores")
    add_settings(parser, ReadSettings, "reading")
    add_limit(parser)


def run(args: argparse.Namespace) -> None:
    # The other graph commands should not wait for PySpark to be imported.
    from affinity.analysis.toolbox.trawling import trawl

    settings, limit = CoreSettings.pick(vars(args)), limit_of(args)
    if sum(map(bool, (args.inputs, "table" in args, args.store))) != 1:
        raise UsageError("Give one of these to read: log files, --table or --store. See 'affinity graph cores --help'.")
    spark.configure(args.master)
    with (_stored_days if args.store else _logs)(args) as scan:
        log.info("Trawling %s records", f"{scan.tally.kept:,}")
        catch = trawl(scan.visits, settings, limit)
    if args.json:
        print_json(
            {"i": settings.users, "j": settings.sites, "records": scan.tally.as_json()} | dataclasses.asdict(catch)
        )
    else:
        _print_catch(catch, settings)


def _logs(args: argparse.Namespace) -> "Scan":
    from affinity.counting.scan import scan_logs

    return scan_logs(list_inputs(args.inputs) if args.inputs else None, ReadSettings.pick(vars(args)))


@contextmanager
def _stored_days(args: argparse.Namespace) -> Iterator["Scan"]:
    from affinity.daily.settings import on_terms_of, refuse_flags
    from affinity.daily.stored import days_between, scan_days
    from affinity.daily.window import NOT_FOR_A_STORE
    from affinity.storage.commits import Store

    given = given_settings(args, ReadSettings)
    refuse_flags(given, NOT_FOR_A_STORE | {"exclude_users": "cannot apply to --store here. Use 'affinity erase'."})
    store = Store.at(args.store)
    catalogue = store.read()
    days, missing = days_between(store, catalogue, on_terms_of(catalogue, given), args.allow_missing_days)
    if missing:
        log.warning("%s", missing)
    site_lists = {name: given[name] for name in ("exclude_sites", "aliases") if name in given}
    with store.relying_on(catalogue), scan_days(store, catalogue, days, site_lists) as scan:
        yield scan


def _print_catch(catch: "Catch", settings: CoreSettings) -> None:
    say(f"{plural(catch.found, 'core')} of at least {settings.users:,} users and {settings.sites:,} sites", "bold")
    say(f"Pruning left {plural(catch.users_after_pruning, 'user')} and {plural(catch.sites_after_pruning, 'site')}.")
    if catch.max_audience is not None:
        say(f"Left out {plural(catch.popular_sites, 'site')} with over {catch.max_audience:,} users (--max-audience).")
    if catch.heavy_users:
        say(f"Left out {plural(catch.heavy_users, 'user')} with more than {settings.max_sites_per_user:,} sites.")
    if catch.cores:
        say()
        rows = [[core.users, len(core.sites), _listed(core.sites)] for core in catch.cores]
        print_table(["users", "sites", "each of those users visits"], rows)
        say_rest(catch.found, len(rows))


def _listed(sites: tuple[str, ...]) -> str:
    return ", ".join(sites[:SITES_SHOWN]) + (", ... (--json lists all)" if len(sites) > SITES_SHOWN else "")
