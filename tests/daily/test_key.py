import codecs

import pytest

from affinity.daily.key import Key
from affinity.errors import InputError
from tests.daily.support import KEY


def test_pseudonyms_are_hmac_sha256():
    """Test cases 1 and 5 of RFC 4231."""
    assert Key(b"\x0b" * 20).pseudonym(b"Hi There").hex() == "b0344c61d8db38535ca8afceaf0bf12b"
    assert Key(b"\x0c" * 20).pseudonym(b"Test With Truncation").hex() == "a3b6167473100ee06e0c796c2955552b"


def test_an_editor_does_not_change_the_key(tmp_path):
    (tmp_path / "key").write_bytes(codecs.BOM_UTF8 + KEY + b"\r\n")
    key = Key.read(tmp_path / "key", None)
    assert key == Key(KEY)
    assert KEY.decode() not in repr(key)


def test_a_short_key_is_refused(tmp_path):
    (tmp_path / "key").write_text("password\n")
    with pytest.raises(InputError, match="openssl rand"):
        Key.read(tmp_path / "key", None)


def test_a_key_typed_in_place_of_its_file_is_not_repeated(tmp_path):
    with pytest.raises(InputError, match="names no file") as refusal:
        Key.read(tmp_path / KEY.decode(), None)
    assert KEY.decode() not in str(refusal.value)
