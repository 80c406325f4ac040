import os
import subprocess
import sys
from itertools import count

import pytest

from affinity.errors import ConflictError, InputError, StorageError, UsageError
from affinity.storage.inputs import list_inputs
from affinity.storage.local import LocalLocation
from affinity.storage.location import locate
from affinity.storage.publish import check_output, publish, published
from tests.storage import contracts
from tests.storage.contracts import fill, killed_after, listed, output, version_in


@pytest.fixture
def root(tmp_path):
    return locate(tmp_path)


class TestOnDisk(contracts.LocationContract, contracts.InputsContract, contracts.PublishContract):
    pass


def test_spellings_of_a_local_path(root, monkeypatch):
    monkeypatch.chdir(root.local_path)
    monkeypatch.setenv("HOME", str(root))
    name = "access-10:00.log"
    spellings = [
        name,
        f"./{name}",
        f"~/{name}",
        f"a/../{name}",
        f"file:{root}/{name}",
        f"file://localhost{root}/{name}/",
    ]
    assert {locate(spelling) for spelling in spellings} == {root / name}


def test_an_unset_shell_variable_is_not_the_current_folder():
    with pytest.raises(UsageError, match="not a path"):
        locate("")


def test_a_bare_path_needs_no_spark():
    program = "import sys, affinity.storage.location as l; l.locate('a').exists(); assert 'pyspark' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], env={"PATH": ""}, check=True)


def test_a_file_that_appears_during_a_rename_is_kept(root, monkeypatch):
    fill(root, "a")
    (root / "b").write_bytes(b"first")
    monkeypatch.setattr(os.path, "lexists", lambda path: False)
    with pytest.raises(ConflictError):
        (root / "a").rename(root / "b")
    assert (root / "b").read_bytes() == b"first"


def test_links_do_not_repeat_a_log_or_loop(root, tmp_path):
    fill(root, "logs/a.log")
    (tmp_path / "logs/current.log").symlink_to("a.log")
    (tmp_path / "logs/again").symlink_to(".")
    assert listed(root, "logs") == listed(root, "**/*.log") == ["logs/a.log"]


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe"):
        list_inputs([tmp_path / "pipe"])


def test_a_link_to_the_output_stays_a_link(root, tmp_path):
    (tmp_path / "latest").symlink_to("real")
    for version in ("one", "two"):
        publish(root / "latest", output(version))
    assert (tmp_path / "latest").is_symlink()
    assert version_in(root / "real") == "two"
    with pytest.raises(StorageError, match="holds the input"):
        check_output(root / "real", inputs=[(root / "latest/sites.parquet").uri])


def test_a_looping_link_beside_the_output_does_no_harm(root, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    publish(root / "out", output("one"))
    assert version_in(root / "out") == "one"


def test_the_current_folder_is_never_moved(root, monkeypatch):
    monkeypatch.chdir(root.local_path)
    with pytest.raises(StorageError, match="Name a folder inside it"):
        check_output(locate("."))


def test_a_private_folder_stays_private(root, tmp_path):
    (tmp_path / "out").mkdir(mode=0o700)
    publish(root / "out", output("one"))
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


class ObjectStore(LocalLocation):
    renames_atomically = False

    def rename(self, target):
        raise AssertionError("A rename would be a copy here")


def test_on_an_object_store_a_crash_leaves_a_whole_output(tmp_path):
    for changes in count():
        out = ObjectStore(tmp_path / str(changes))
        publish(out, output("one") | {"only-in-one": b"1"})
        with killed_after(changes, ObjectStore):
            publish(out, output("two"))
            break
        for _ in range(2):
            whole = published(out)
            version = b"two" if b"two" in (whole / "manifest.json").read_bytes() else b"one"
            assert (whole / "sites.parquet").read_bytes() == (whole / "pairs/part-0").read_bytes() == version
            with killed_after(changes, ObjectStore):
                publish(out, output("two"))
        check_output(out)
        publish(out, output("three"))
        assert version_in(out) == "three"
    assert changes > 5
