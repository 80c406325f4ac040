from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affinity.daily.admission import Admission, lacking, with_sources
from affinity.daily.contents import file_content
from affinity.errors import InputError
from affinity.logs.settings import ReadSettings
from affinity.storage.catalogue import Catalogue, Source, Terms
from affinity.storage.inputs import InputFile
from tests.daily.support import DAYS, invent, text_of

RECORDS = invent(60)
EMPTY = Catalogue("fingerprint", Terms("domain", False, "UTC"))


def seen(name, records):
    found = file_content(name, pa.BufferReader(text_of(records)), ReadSettings())
    source = Source(found.digest.hex(), [mark.hex() for mark in found.opening], found.closing.hex(), [name], [name])
    return {InputFile(f"file:///{name}", 1, 0, None): source}


def holding(records):
    (source,) = seen("known", records).values()
    return with_sources(EMPTY, [replace(source, days=DAYS, stored=DAYS)])


@given(st.lists(st.integers(1, 60), min_size=2, max_size=2, unique=True))
def test_a_grown_or_cut_copy_is_refused_at_any_length(lengths):
    catalogue = holding(RECORDS[: lengths[0]])
    with pytest.raises(InputError, match="--replace-days"):
        Admission.of(seen("new", RECORDS[: lengths[1]]), catalogue).refuse_other_versions(catalogue)


def test_a_copy_without_its_first_records_is_refused():
    catalogue = holding(RECORDS)
    with pytest.raises(InputError, match="--replace-days"):
        Admission.of(seen("new", RECORDS[5:]), catalogue).refuse_other_versions(catalogue)


@pytest.mark.parametrize(("name", "correction"), [("copy", RECORDS + invent(5, seed=1)), ("known", RECORDS[::-1])])
def test_a_replaced_version_cannot_come_back_beside_its_correction(name, correction):
    (corrected,) = seen("known", correction).values()
    catalogue = with_sources(holding(RECORDS).without(DAYS), [replace(corrected, days=DAYS, stored=DAYS)])
    with pytest.raises(InputError, match="--replace-days"):
        Admission.of(seen(name, RECORDS), catalogue).refuse_other_versions(catalogue)
    emptied = catalogue.without(DAYS)
    Admission.of(seen(name, RECORDS), emptied).refuse_other_versions(emptied)


def test_two_versions_in_one_ingest_are_refused():
    with pytest.raises(InputError, match="/b and /a are versions of one file"):
        Admission.of(seen("a", RECORDS[:20]) | seen("b", RECORDS), EMPTY).refuse_other_versions(EMPTY)


@given(st.integers(1, 59))
def test_the_rest_of_a_split_log_is_new(cut):
    catalogue = holding(RECORDS[:cut])
    files = seen("rest", RECORDS[cut:]) | seen("copy", RECORDS[cut:]) | seen("renamed", RECORDS[:cut])
    admission = Admission.of(files, catalogue)
    admission.refuse_other_versions(catalogue)
    assert [file.uri for file in (*admission.new, *admission.known)] == ["file:///rest", "file:///renamed"]


@given(st.lists(st.tuples(st.sets(st.sampled_from(DAYS)), st.sampled_from(DAYS), st.sampled_from(DAYS))))
def test_no_day_of_a_source_is_ever_held_twice_or_withheld(steps):
    catalogue, held = holding(RECORDS), set(DAYS)
    for dropped, first, last in steps:
        catalogue, held = catalogue.without(dropped), held - dropped
        known = Admission.of(seen("again", RECORDS), catalogue).known
        taken = set().union(*lacking(known, catalogue, (first, last), dropped))
        assert taken == {day for day in DAYS if first <= day <= last} - held
        held |= taken
        catalogue = with_sources(catalogue, [replace(catalogue.sources[0], stored=sorted(held))])
