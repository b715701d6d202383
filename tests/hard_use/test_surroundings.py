"""The same input gives the same output in any locale, time zone and hash seed."""

import re
import shutil
import subprocess
import sys
from importlib.resources import files

import pytest

from tests.hard_use.child import endings

pytestmark = pytest.mark.slow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="locales are built with glibc's localedef")

SURROUNDINGS = {"de_DE": "Europe/Berlin", "fr_FR": "America/St_Johns", "tr_TR": "Pacific/Kiritimati"}
RULES = """format 1

ruleset "Billing"

fact this
    Price: decimal
    Rate: double
    Title: string
    Paid: datetime
    Due: datetime
    Fee: decimal = 0
    IsOnTime: bool = false
    Notes: list of string = []

rule "On time"
    if Paid == Due
    then IsOnTime = true

rule "Write"
    if Title.ToUpper() == "TITLE" and Title.CompareTo("zebra") < 0
    then Notes.Add(string.Format("{0:N2} {0:C} {1} {1:P1}", Price, Rate))
         Notes.Add(Paid.ToString("F") + " " + Paid.ToString("o") + " " + Paid.ToLocalTime().ToString("zzz tt"))
         Notes.Add(DateTime.Parse("03/04/2024 1:30 PM").ToUniversalTime() + " " + decimal.Parse("1,234.5"))

table "Fee"
    | if Price      | if Due            | then Fee |
    | [0..1000.5)   | -                 | 1.50     |
    | >= 1000.25    | < "2024-03-31"    | 1234.75  |
    | > 2000        | -                 | 0.001    |

scenario "One instant, written two ways"
    given {"Price": 1234.5, "Rate": 0.125, "Title": "title", "Paid": "2024-03-30T16:23:00+01:00",
           "Due": "2024-03-30T17:23:00+02:00"}
    expect IsOnTime and Fee == 1234.75
"""
ROWS = """Price,Rate,Title,Paid,Due
1234.5,0.125,title,2024-03-30T16:23:00+01:00,2024-03-30T17:23:00+02:00
0.0000009999999999999998,1e-30,TİTLE,2024-03-31T02:30:00,2024-03-31T02:30:00Z
1e-30,1e308,title,2024-10-27T02:30:00,2024-10-27T02:30:00+01:00
1e30,0,title,2024-01-01,2024-01-01
"""
LOANS, CLAIMS, RETURNS = "loan-decision.ruleset", "expense-claims.rules", "product-returns.xml"
COMMANDS = (
    ("run", "a.ruleset", "rows.csv", "--json", "--trace"),
    ("run", "a.ruleset", "rows.csv"),
    ("run", "a.ruleset", "rows.csv", "--output", "out.csv"),
    ("run", "a.ruleset", "rows.csv", "--output", "out.xlsx"),
    ("run", "a.ruleset", "out.xlsx", "--json"),
    ("run", LOANS, "loans.json", "--json", "--trace", "--save-trace", "loans.trace"),
    ("why", LOANS, "loans.trace", "Reward no debt"),
    ("why", "a.ruleset", "rows.csv", "Fee", "--row", "1"),
    ("test", "a.ruleset", LOANS, "purchase-orders.ruleset", "parcel-packing.ruleset"),
    ("check", "a.ruleset", "--json"),
    ("check", "order-pricing.ruleset"),
    ("compare", "a.ruleset", "b.ruleset", "rows.csv", "--json"),
    ("compare", "a.ruleset", "b.ruleset"),
    ("convert", "a.ruleset", "a.xlsx"),
    ("show", "a.xlsx"),
    ("convert", "c.ruleset", "c.rules"),
    ("convert", "a.ruleset", "a.html"),
    ("convert", "purchase-orders.ruleset", "orders.xml"),
    ("convert", CLAIMS, "claims.ruleset"),
    ("convert", RETURNS, "returns.ruleset"),
)
# A trace notes when each event happened, and the run's id. Workbooks hold a time too, and are read back instead.
_OF_THE_MOMENT = re.compile(rb'"checksum": "\w+"|{"datetime":"[^"]+"},"[-\w]{36}"')


def outputs(folder, **environment):
    shutil.copytree(files("resources") / "samples", folder)
    (folder / "a.ruleset").write_text(RULES)
    (folder / "b.ruleset").write_text(RULES.replace("1000.5)", "1500.5)"))
    (folder / "c.ruleset").write_text(RULES.replace("zzz ", ""))  # WF would print its own zone's offset
    (folder / "rows.csv").write_text(ROWS, "utf-8")
    (folder / "loans.json").write_text(
        '{"Request": [{"Borrower": "a", "Amount": 1}, {"Borrower": "b", "Amount": 2}, {"Borrower": "c", "Amount": 3}],'
        ' "Income": [{"Borrower": "c", "Yearly": 9}, {"Borrower": "a", "Yearly": 9}]}'
    )
    said = dict(zip(COMMANDS, endings(folder, *COMMANDS, **environment), strict=True))
    written = {each.name: each.read_bytes() for each in folder.iterdir() if each.suffix != ".xlsx"}
    return said | written | {"loans.trace": _OF_THE_MOMENT.sub(b"", written["loans.trace"])}


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return outputs(tmp_path_factory.mktemp("usual") / "work", LC_ALL="C", TZ="UTC", PYTHONHASHSEED="0")


@pytest.mark.slow
def test_the_usual_results_are_right(usual):
    refused = [each for each in COMMANDS if usual[each][0] == 2 and "rows.csv" not in each and "out.xlsx" not in each]
    assert not refused, [usual[each] for each in refused]
    offsets, unzoned, tiny, huge = usual[COMMANDS[0]][1].splitlines()
    assert '"IsOnTime": true' in offsets
    assert "1,234.50 ¤1,234.50 0.125 12.5 %" in offsets
    assert "Saturday, 30 March 2024 15:23:00" in offsets
    assert '"Price": 0.0000009999999999999998, "Rate": 1e-30' in unzoned
    assert '"IsOnTime": true' in unzoned
    assert "Price" in tiny
    assert '"InvalidFact"' in huge and "Price" in huge


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "language"), [*enumerate(SURROUNDINGS, 1)])
def test_results_are_the_same_elsewhere(usual, tmp_path, seed, language):
    name = f"{language}.UTF-8"
    if not shutil.which("localedef") or subprocess.call(["localedef", "-i", language, "-f", "UTF-8", tmp_path / name]):
        pytest.skip("the locale cannot be built without Debian's package `locales`")
    environment = {"LOCPATH": str(tmp_path), "LC_ALL": name, "TZ": SURROUNDINGS[language], "PYTHONHASHSEED": str(seed)}
    found = outputs(tmp_path / "work", **environment)
    assert {key: each for key, each in found.items() if each != usual[key]} == {}
