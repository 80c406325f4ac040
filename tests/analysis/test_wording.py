import pytest

from affinity.analysis.wording import percent, size_text


@pytest.mark.parametrize(
    ("amount", "text"), [(0, "0 B"), (999, "999 B"), (1000, "1 kB"), (999_600, "1 MB"), (2_294_000_000, "2.29 GB")]
)
def test_sizes(amount, text):
    assert size_text(amount) == text


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (1e-5, "<0.1%"), (0.077, "7.7%"), (0.999, ">99%"), (1, "100%")])
def test_a_few_are_never_none_and_most_are_never_all(share, text):
    assert percent(share) == text
