"""The store's key, and the keyed hashes that are part of its format."""

import codecs
import hmac
import os
import unicodedata
from dataclasses import dataclass, field
from typing import Self

from affinity.errors import InputError, UsageError
from affinity.logs.lists import excluded_users
from affinity.logs.settings import ReadSettings
from affinity.storage.catalogue import Catalogue
from affinity.storage.location import locate

PSEUDONYM_BYTES = 16
LEAST_KEY_BYTES, MOST_KEY_BYTES = 16, 4096
HOW_TO_MAKE = "Make one with: (umask 077; openssl rand -hex 32 > affinity.key). Keep it outside the store."


@dataclass(frozen=True)
class Key:
    """It reaches tasks only inside a function's closure, which Spark neither shows nor logs."""

    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: str | os.PathLike[str] | None, catalogue: Catalogue | None) -> Self:
        """No message names the path, where people sometimes type the key itself."""
        advice = "Give the file that the store was made with." if catalogue else HOW_TO_MAKE
        if not path:
            raise UsageError(f"This needs --key-file, the secret that turns user ids into pseudonyms. {advice}")
        entry = locate(path).entry()
        if entry is None or entry.is_folder:
            raise InputError(f"--key-file names no file. {advice}")
        # An editor's byte order mark or last newline must not make another key.
        secret = entry.location.read_bytes().removeprefix(codecs.BOM_UTF8).strip() if entry.size < 1 << 20 else b""
        if not LEAST_KEY_BYTES <= len(secret) <= MOST_KEY_BYTES:
            raise InputError(f"--key-file must hold {LEAST_KEY_BYTES} to {MOST_KEY_BYTES:,} secret bytes. {advice}")
        key = cls(secret)
        if catalogue and catalogue.key_fingerprint != key.fingerprint:
            raise InputError(
                f"The key has the fingerprint {key.fingerprint}, and the store's has {catalogue.key_fingerprint}. "
                f"{advice} Another key needs a new store."
            )
        return key

    @property
    def fingerprint(self) -> str:
        return self.tag("fingerprint", b"")[:16]

    def pseudonym(self, user: bytes) -> bytes:
        """HMAC-SHA256, cut to its first half as RFC 2104 allows."""
        return hmac.digest(self.secret, user, "sha256")[:PSEUDONYM_BYTES]

    def listed_users(self, path: str | os.PathLike[str]) -> dict[bytes, str]:
        """The pseudonym of each spelling of the ids in a file, and whose it is."""
        file = locate(path)
        spellings = excluded_users(ReadSettings(exclude_users=str(file)), lambda _: file.read_bytes())
        return {self.pseudonym(user.encode()): unicodedata.normalize("NFC", user) for user in spellings}

    def tag(self, purpose: str, data: bytes) -> str:
        """For the catalogue. No UTF-8 id begins with the byte 255, so a tag is nobody's pseudonym."""
        return self.pseudonym(b"\xff" + purpose.encode() + b"\0" + data).hex()
