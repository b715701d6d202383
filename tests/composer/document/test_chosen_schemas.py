"""Files of types and data that the user opens."""

import pytest
from PySide6.QtCore import Qt


@pytest.mark.slow
def test_a_schema_is_remembered_until_it_is_dropped_and_a_host_never_is(analyst, tmp_path):
    (tmp_path / "a.json").write_text('{"properties": {"A": {"type": "string"}}}', encoding="utf-8")
    (tmp_path / "remembered_host.py").write_text("def Twice(n: int) -> int:\n    return 2 * n\n", encoding="utf-8")
    analyst.open_text("a.ruleset", 'ruleset "R"\n')
    for name, command in (("a.json", "use a json schema"), ("remembered_host.py", "use a host")):
        with analyst.answering(tmp_path / name):
            analyst.command(command)
    for names in (["a.json"], []):
        analyst.press("Ctrl+W")
        analyst.open(tmp_path / "a.ruleset")
        assert analyst.document.types.names == names
        assert ("A text" in analyst.column("Fact members", 0)) == bool(names)
        if names:
            analyst.command("use no schema")


def test_opening_a_csv_file_offers_to_start_a_ruleset_from_it(analyst, tmp_path):
    (tmp_path / "claims.csv").write_text("Amount\n5\n", encoding="utf-8")
    with analyst.answering(tmp_path / "claims.csv", Qt.Key.Key_Return):
        analyst.press("Ctrl+O")
    analyst.settle()
    assert analyst.column("Fact members", 0)[:2] == ["Claim ⋯", "Amount decimal"]
