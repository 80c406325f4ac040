"""Flags from settings classes, and any flag from a TOML file."""

import argparse
import dataclasses
import tomllib
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from affinity.errors import UsageError
from affinity.settings import Settings, flag_name, names_of, switch, with_suggestion


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation in a nightly job would break when a later release adds a similar flag.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See '{self.prog} --help'.")


def add_settings(
    parser: argparse.ArgumentParser,
    settings: type[Settings],
    title: str,
    defaults: bool = True,
    hidden: Collection[str] = (),
) -> None:
    """One flag for each field. Only given flags reach `args`: read them with `settings.pick(vars(args))`."""
    group = parser.add_argument_group(title)
    for field in dataclasses.fields(settings):
        description = field.metadata["help"].replace("%", "%%")
        if field.metadata["parse"] is switch:
            kind: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        else:
            kind = {"metavar": field.metadata["metavar"]}
            if defaults and field.default not in (None, ()):
                description += f" (default: {field.default})"
        if field.name in hidden:  # still parsed, so that the command can say why it refuses the flag
            description = argparse.SUPPRESS
        group.add_argument(flag_name(field.name), dest=field.name, default=argparse.SUPPRESS, help=description, **kind)


def given_settings(args: argparse.Namespace, *kinds: type[Settings]) -> dict[str, Any]:
    """The flags of these classes that the user gave, as keyword arguments."""
    return {name: getattr(args, name) for name in names_of(*kinds) if hasattr(args, name)}


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="log files, folders or globs, local or on Hadoop")


def add_stored_days(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", metavar="DIR", help="read the days --from to --to of this store, instead of logs")
    parser.add_argument("--allow-missing-days", action="store_true", help="go on if the store lacks some of the days")
    parser.add_argument("--key-file", metavar="FILE", help="the store's key, which --exclude-users needs with --store")


def add_out(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("--out", required=required, metavar="DIR", help="the result folder; replaces an earlier result")


def add_master(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--master", metavar="URL", help="Spark's master (default: what spark-submit set, else local)")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON for programs instead of tables")


def parse_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """Parse `argv`. Values from `--config` stand in for flags that it lacks."""
    command = _chosen_command(parser, argv)
    if command._subparsers is not None:  # no command is named: show help, or say so
        return parser.parse_args(argv)
    command.add_argument("--config", metavar="FILE", help="a TOML file of flags; the command line wins over it")
    _refuse_repeats(command, argv)
    early = Parser(prog=command.prog, add_help=False)
    early.add_argument("--config")
    path = early.parse_known_args(argv)[0].config
    if path is not None:
        _apply_config(command, path)
    args, unknown = parser.parse_known_args(argv)
    if isinstance(getattr(args, "inputs", None), list) and not any(word.startswith("-") for word in unknown):
        args.inputs, unknown = args.inputs + unknown, []  # argparse takes only those before the first flag
    if unknown:
        command.error(f"unknown argument {with_suggestion(unknown[0], list(command._option_string_actions))}")
    return args


def _refuse_repeats(command: argparse.ArgumentParser, argv: list[str]) -> None:
    """argparse keeps only the last value, which would silently drop the first of two opt-out lists."""
    for flag, count in Counter(word.partition("=")[0] for word in argv).items():
        if count > 1 and getattr(command._option_string_actions.get(flag), "metavar", None) in (
            "FILE",
            "SITES",
            "DAY,DAY",
        ):
            command.error(f"{flag} is given {count} times, and takes one value")


def _chosen_command(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.ArgumentParser:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction) and argv and argv[0] in action.choices:
            return _chosen_command(action.choices[argv[0]], argv[1:])
    return parser


def _apply_config(command: argparse.ArgumentParser, path: str) -> None:
    try:
        values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error}.") from None
    actions = {
        action.option_strings[0].removeprefix("--"): action
        for action in command._actions
        if action.option_strings and action.dest not in ("help", "config")
    }
    mistakes = []
    for key, value in values.items():
        action = actions.get(key.replace("_", "-"))
        if action is None:
            mistakes.append(f"{path}: '{command.prog}' has no setting {with_suggestion(key, list(actions))}")
        elif (action.nargs == 0) != isinstance(value, bool):
            mistakes.append(f"{path}: {key} {'must' if action.nargs == 0 else 'cannot'} be true or false")
        elif isinstance(value, dict | list) and action.nargs is None and action.default is not argparse.SUPPRESS:
            mistakes.append(f"{path}: {key} takes one value")
        elif action.choices is not None and value not in action.choices:
            mistakes.append(f"{path}: {key} must be one of {', '.join(action.choices)}, not {value!r}")
        else:
            # As text, a value passes through the same checks as a typed flag.
            action.default = value if isinstance(value, bool | list | dict) else str(value)
            action.required = False
    if mistakes:
        raise UsageError("\n".join(mistakes))
