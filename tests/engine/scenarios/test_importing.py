import pytest
from openpyxl import Workbook

from engine.model.errors import RuleError
from engine.scenarios.generating import imported_scenarios
from tests.engine.scenarios.benches import LOANS, ORDERS, bench_of

CLEAN = "Scenario,Level,Quantity,Price,expect Total,expect Lane,expect fired\nSmall,Gold,2,10.50,21.00,fast,Total\n"


def imported(tmp_path, table, rules=ORDERS):
    path = tmp_path / "cases.csv"
    path.write_text(table, encoding="utf-8")
    return imported_scenarios(bench_of(rules).checked, path)


def test_a_row_is_a_scenario(tmp_path):
    (scenario,) = imported(tmp_path, CLEAN)
    assert scenario.name == "Small"
    assert scenario.expectations == ('fired "Total"', "Total == 21.00", 'Lane == "fast"')
    assert bench_of(ORDERS).run([scenario]).passed == 1


def test_a_table_as_people_save_it_gives_the_same(tmp_path):
    header = "NAME;level;QUANTITY;price;Expected total;EXPECT_LANE;Expected Fired"
    assert imported(tmp_path, f"\ufeffCases\n\n{header}\n\nSmall;gold;2;10,50;21,00;fast;Total\n") == imported(
        tmp_path, CLEAN
    )


def test_a_workbook_keeps_text_as_text_and_a_blank_expects_nothing(tmp_path):
    book = Workbook()
    book.active.append(["Level", "Quantity", "Price", "expect Total", "expect Lane", "expect not fired"])
    book.active.append(["Gold", 2, 10.5, None, '" or true or "', "Large, Total"])
    book.save(tmp_path / "cases.xlsx")
    bench = bench_of(ORDERS)
    (scenario,) = imported_scenarios(bench.checked, tmp_path / "cases.xlsx")
    assert scenario.name == "cases, row 2"
    assert [each.status for each in bench.run([scenario]).verdicts[0].results] == ["passed", "failed", "failed"]


def test_in_inference_mode_columns_name_the_type(tmp_path):
    table = "Application.Id,Application.Income,expect Application.Approved,expect Letter.Id\na,90,yes,a\nb,10,yes,\n"
    report = bench_of(LOANS).run(imported(tmp_path, table, LOANS))
    assert [each.status for each in report.verdicts] == ["passed", "failed"]


@pytest.mark.parametrize("heading", ["expect Totl", "Expected.Totl", "expect_Totl", "ExpectedTotl"])
def test_a_misspelt_expectation_is_refused(tmp_path, heading):
    with pytest.raises(RuleError, match="Totl"):
        imported(tmp_path, CLEAN.replace("expect Total", heading))


def test_every_faulty_row_is_named(tmp_path):
    with pytest.raises(RuleError, match=r"(?s)cases.csv:3.*Quantity.*cases.csv:4.*expect Total"):
        imported(tmp_path, f"{CLEAN}B,Gold,two,1,1,,\nC,Gold,2,1,lots,,\n")


@pytest.mark.parametrize(
    "heading", ["Total expected", "Total (expected)", "ExpectedTotal", "Expected: Total", "Exp Total"]
)
def test_an_expectation_may_be_headed_in_other_ways(tmp_path, heading):
    assert "Total == 21.00" in imported(tmp_path, CLEAN.replace("expect Total", heading))[0].expectations


def test_a_slip_in_the_word_expect_is_refused_but_a_look_alike_is_not(tmp_path):
    with pytest.raises(RuleError, match="Expcet Total"):
        imported(tmp_path, CLEAN.replace("expect Total", "Expcet Total"))
    assert imported(tmp_path, CLEAN.replace("expect Total", "Expert notes"))
