import pytest

from faults.soak import ALLOWANCE, growth

SHAPES = {
    "a leak": (lambda n: 100 + n / 4, True),
    "a warm-up": (lambda n: 100 + 4 * min(n, 20), False),
    "bursts": (lambda n: 100 + 80 * (n % 7 == 0 or n > 95), False),
}


@pytest.mark.parametrize(("level_at", "grows"), SHAPES.values(), ids=SHAPES)
def test_only_a_lasting_rise_is_growth(level_at, grows):
    found = growth([dict.fromkeys(ALLOWANCE, level_at(n)) for n in range(100)])
    assert {more > ALLOWANCE[name] for name, (_, more) in found.items()} == {grows}
