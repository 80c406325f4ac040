"""The base of every settings class: one frozen dataclass field is the flag, the TOML key and the Python argument."""

import dataclasses
import difflib
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

from affinity.errors import UsageError

T = TypeVar("T")
# Takes text from the command line or a value from TOML or Python; raises ValueError("must be ...").
Parser = Callable[[Any], Any]


def setting(default: T, parse: Parser, description: str, metavar: str | None = None) -> T:
    """Declare a field. `parse` must accept its own output, and never sees a default of None."""
    return dataclasses.field(default=default, metadata={"parse": parse, "help": description, "metavar": metavar})


def flag_name(field_name: str) -> str:
    """`min_users` is `--min-users`, and `from_` is `--from`."""
    return "--" + field_name.rstrip("_").replace("_", "-")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Parses every field on creation, and reports all mistakes at once."""

    def __post_init__(self) -> None:
        mistakes = []
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            try:
                object.__setattr__(self, field.name, field.metadata["parse"](value))
            except ValueError as error:
                mistakes.append(f"{flag_name(field.name)} {error}, not {value!r}")
        if mistakes:
            raise UsageError("\n".join(mistakes))

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Build from those of `values` that this class knows."""
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values})


def refuse_mistakes(values: Mapping[str, Any], *kinds: type[Settings]) -> None:
    """Raise one error for all the names that none of `kinds` has, and all the values that they refuse."""
    known = names_of(*kinds)
    mistakes = [f"There is no setting {with_suggestion(name, known)}" for name in values if name not in known]
    for kind in kinds:
        try:
            kind.pick(values)
        except UsageError as error:
            mistakes.append(str(error))
    if mistakes:
        raise UsageError("\n".join(mistakes))


def names_of(*kinds: type[Settings]) -> list[str]:
    return [field.name for kind in kinds for field in dataclasses.fields(kind)]


def with_suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word.partition("=")[0], known, n=1)
    return f"'{word}'" + (f" (did you mean '{close[0]}'?)" if close else "")


def text(value: Any) -> str:
    if isinstance(value, bool | list | dict) or value is None or value == "":
        raise ValueError("must be text")
    return str(value)


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return str(value).lower()

    return parse


def whole_number(least: int = 1) -> Parser:
    def parse(value: Any) -> int:
        digits = str(value).replace("_", "")
        if not digits.isdecimal() or int(digits) < least:
            raise ValueError(f"must be a whole number of at least {least}")
        return int(digits)

    return parse


def share(value: Any) -> float:
    try:
        if 0 <= float(str(value)) <= 1:
            return float(value)
    except ValueError:
        pass
    raise ValueError("must be a number from 0 to 1")


def word_or(word: str, otherwise: Parser) -> Parser:
    """For settings such as `--top all` and `--tau auto`."""

    def parse(value: Any) -> Any:
        try:
            return word if str(value).lower() == word else otherwise(value)
        except ValueError as error:
            raise ValueError(f"{error}, or '{word}'") from None

    return parse
