"""A member that is declared `from` another name."""

import pytest

from engine.model.errors import FactError
from tests.support import load, rule

RULES = 'fact F\n    Price: int from "Unit price"\n    Twice: int = 0\n' + rule("true", "Twice = 2 * Price")


@pytest.mark.parametrize("given", [{"Unit price": 5}, {"Price": 5}, {"Unit price": "5", "Price": 5}])
def test_the_result_has_it_under_its_own_name(given):
    assert load(RULES, "this F").run(given).facts == {"Price": 5, "Twice": 10}


def test_a_dict_that_is_used_again_never_runs_on_the_earlier_value():
    rules, facts = load(RULES, "this F"), {"Unit price": 5}
    rules.run(facts)
    facts["Unit price"] = 6
    with pytest.raises(FactError, match='Price does not fit: it is also given as "Unit price"'):
        rules.run(facts)
