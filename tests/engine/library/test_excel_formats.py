from engine.library.excel_formats import shown_places


def test_a_format_tells_how_many_decimals_it_shows():
    fixed = {"£#,##0.00": 2, "0": 0, "0.0%": 3, '0.0" E/h"': 1, '0"%"': 0}
    assert {each: shown_places(each) for each in fixed} == fixed
    assert {shown_places(each) for each in ("", "General", "0.00E+00", "# ?/?", "#,##0,", "d mmm yyyy")} == {None}
