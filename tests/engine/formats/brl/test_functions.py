"""Excel's functions go to BRL where BRL can say them."""

import pytest

from engine.model.errors import CheckError
from tests.engine.formats.samples import clause_texts, opened, saved
from tests.support import document, rule

LOAN = """
fact Loan
    clr "Bank.Loan, Bank"
    Age: int
    Sum: decimal
    New: bool
    Note: string
    Due: datetime
"""


def exported(condition, action="Loan.Age = 1"):
    return clause_texts(opened(saved(document(LOAN + rule(condition, action), "mode inference"), ".xml"), "loans.xml"))


@pytest.mark.parametrize(
    ("condition", "written"),
    [
        ("AND(Loan.Age > 1, OR(Loan.New, NOT(Loan.Sum > 2)))", "Loan.Age > 1 and (Loan.New or not (Loan.Sum > 2m))"),
        ("Loan.Sum > IF(Loan.New, 1.5, 2)", "Loan.New and Loan.Sum > 1.5m or not Loan.New and Loan.Sum > 2m"),
        ("IF(Loan.New, Loan.Age > 1, Loan.Age < 0)", "Loan.New and Loan.Age > 1 or not Loan.New and Loan.Age < 0"),
        ("ISBLANK(Loan.Note)", 'Loan.Note == null or Loan.Note == ""'),
        ("Loan.Due < DATE(2026, 4, 1)", "Loan.Due < new DateTime(2026, 4, 1)"),
    ],
)
def test_tests_and_constants_are_written_out(condition, written):
    assert exported(condition)[0] == written


@pytest.mark.parametrize(
    ("condition", "action", "cause"),
    [
        ("ROUND(Loan.Sum, 0) > 1", "Loan.Age = 1", "BRL has no ROUND"),
        ("Loan.New", "Loan.Age = IF(Loan.New, 1, 2)", "an IF can only be tested"),
        ("IF(Loan.New, Loan.Age + 1, 0) > 1", "Loan.Age = 1", "would work out both"),
    ],
)
def test_the_rest_is_refused_by_name(condition, action, cause):
    with pytest.raises(CheckError, match=f'rule "R".*{cause}'):
        exported(condition, action)
