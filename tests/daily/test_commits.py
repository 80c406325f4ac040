import contextlib
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from affinity.daily.expire import expire
from affinity.errors import ConflictError, InputError
from affinity.storage.catalogue import Catalogue, Day, Terms
from affinity.storage.commits import Store
from affinity.storage.hadoop import HadoopLocation
from affinity.storage.local import LocalLocation
from tests.daily.support import DAYS, unlisted_files

EMPTY = Catalogue("fingerprint", Terms("domain", False, "UTC"))


class Crash(BaseException):
    pass


def add_day(store, base, day):
    folder = store.new_batch(base) / f"day={day}"
    with store.relying_on(base):
        (folder / "part-00000.parquet").write_bytes(day.encode())
        return store.commit(base.adding({day: Day(store.parts_in(folder))}))


def whole_days(store):
    days = store.read().days
    assert all([(store.root / part).read_bytes() for part in days[day].parts] == [day.encode()] for day in days)
    return list(days)


def test_a_crash_at_any_step_leaves_every_day_whole(tmp_path):
    for fatal in count():
        store, steps = Store.at(tmp_path / str(fatal)), count()
        base = add_day(store, EMPTY, DAYS[0])

        def crashing(method, steps=steps, fatal=fatal):
            def step(*arguments):
                if next(steps) == fatal:
                    raise Crash
                return method(*arguments)

            return step

        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Crash):
            for name in ("write_bytes", "rename", "delete", "make_folder"):
                patch.setattr(LocalLocation, name, crashing(getattr(LocalLocation, name)))
            add_day(store, base.without(DAYS[:1]), DAYS[1])
            break
        assert whole_days(store) in (DAYS[:1], DAYS[1:2])
        add_day(store, store.read(), DAYS[2])
        assert not unlisted_files(store.root.local_path)
    assert fatal > 5


def test_racing_writers_that_try_again_lose_nothing(tmp_path):
    store, days = Store.at(tmp_path / "store"), [f"2024-04-{day:02}" for day in range(1, 25)]
    add_day(store, EMPTY, DAYS[0])

    def persist(day):
        while True:
            with contextlib.suppress(ConflictError):
                return add_day(store, store.read(), day)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(persist, days))
    assert whole_days(store) == [DAYS[0], *days]


def test_a_slow_writer_cannot_take_an_old_number(tmp_path):
    store = Store.at(tmp_path / "store")
    stale = add_day(store, EMPTY, DAYS[0])
    add_day(store, add_day(store, stale, DAYS[1]), DAYS[2])
    with pytest.raises(ConflictError):
        add_day(store, stale, "2024-04-01")
    assert whole_days(store) == DAYS
    assert not unlisted_files(tmp_path / "store")


def test_expiring_again_finishes_the_deletions(tmp_path, monkeypatch):
    store = Store.at(tmp_path / "store")
    add_day(store, add_day(store, EMPTY, DAYS[0]), DAYS[1])
    with monkeypatch.context() as patch:
        patch.setattr(Store, "sweep", lambda *_: None)
        assert expire(tmp_path / "store", DAYS[1]) == DAYS[:1]
    assert unlisted_files(tmp_path / "store")
    assert expire(tmp_path / "store", DAYS[1]) == []
    assert not unlisted_files(tmp_path / "store")


def test_a_new_store_is_its_owners_alone(tmp_path):
    add_day(Store.at(tmp_path / "store"), EMPTY, DAYS[0])
    assert (tmp_path / "store").stat().st_mode & 0o777 == 0o700


def test_a_store_made_through_hadoop_is_its_owners_alone(spark, tmp_path):
    Store(HadoopLocation("file:", str(tmp_path / "store"))).new_batch(EMPTY)
    assert (tmp_path / "store").stat().st_mode & 0o777 == 0o700


def test_a_store_in_an_open_folder_is_closed_to_others(tmp_path):
    tmp_path.chmod(0o755)
    add_day(Store.at(tmp_path), EMPTY, DAYS[0])
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, *tmp_path.iterdir())] == [0o755, 0o750, 0o750]


@pytest.mark.parametrize(
    ("text", "message"), [(b"", "damaged"), (b"[]", "damaged"), (b'{"format_version": 2}', "Upgrade affinity")]
)
def test_an_unreadable_catalogue_is_refused(tmp_path, text, message):
    store = Store.at(tmp_path / "store")
    store.commit(EMPTY)
    (tmp_path / "store/commits/00000001.json").write_bytes(text)
    with pytest.raises(InputError, match=message):
        store.read()
