import pytest

from tests.checks.mutations import trials


@pytest.mark.parametrize("seed", [2, 3])
def test_a_broken_query_is_caught_however_it_is_spelt(seed, tmp_path):
    found = list(trials(seed, tmp_path))

    assert len(found) > 25
    assert [each for each in found if not each.is_repaired or each.is_false_alarm] == []
