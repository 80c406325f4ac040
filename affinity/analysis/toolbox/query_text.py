"""Which spellings are one query, and which queries are never shown."""

import re
import unicodedata

PERSONAL = re.compile(
    r"""
    \d (?: [\W_]{0,3} \d ){5}                                   # six digits, however they are grouped
    | \w \s* (?: @ | %40 | [(\[] at [)\]] ) \s* \w              # an e-mail address, even without its ending
    | \w \s at \s [\w-]+ \s dot \s \w
    | (?: :// [^\s/?\#]+ | \w \. [^\W\d_]{2,} (?: :\d+ )? | \d \. \d+ \. \d+ \. \d+ ) [/?\#] \S  # a URL past its host
    """,
    re.VERBOSE,
)


def normalise(query: str) -> str:
    """Letter case, runs of spaces and Unicode's compatibility forms make no difference."""
    return " ".join(unicodedata.normalize("NFKC", query).lower().split())


def is_shown(query: str) -> bool:
    """Takes a normalised query. Logs write a lone hyphen where there was none."""
    return query not in ("", "-") and not PERSONAL.search(query)
