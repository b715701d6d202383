import pytest

from engine.model.errors import FileError
from engine.projects.listing import list_folder
from tests.engine.projects.samples import AUDIT, FLOW, write_project


def test_only_rules_and_flows_are_taken(tmp_path):
    rules = {
        "a.ruleset": AUDIT,
        "deep/er/b.RULES": "damaged",
        "flow.json": FLOW,
        "policy.xml": '<?xml version="1.0"?>\n<!-- <order> -->\n<b:brl xmlns:b="x"/>',
    }
    others = {
        "facts.xml": "<!-- <brl> --><order><brl/></order>",
        "facts.json": '{"actions": {"a": 1}, "triggers": {}}',
        "schema.json": '{"properties": {"actions": {"type": "object"}, "triggers": {"type": "object"}}}',
        "rates.xlsx": "PK",
        "b.rules.scenarios": AUDIT,
        "host.py": "raise SystemExit",
        ".git/c.ruleset": AUDIT,
        ".d.ruleset": AUDIT,
    }
    folder = write_project(tmp_path / "project", rules | others)
    (folder / "wide.xml").write_text("<brl/>", encoding="utf-16")
    outside = write_project(tmp_path / "outside", {"e.ruleset": AUDIT})
    for name, target in (("out", outside), ("out.ruleset", outside / "e.ruleset"), ("in.ruleset", "a.ruleset")):
        (folder / name).symlink_to(target)
    (folder / "loop").symlink_to(folder)
    files, faults = list_folder(folder)
    assert [each.relative_to(folder).as_posix() for each in files] == [*rules, "wide.xml"]
    assert [(path.name, "link" in cause) for path, cause in faults.items()] == [("out.ruleset", True)]


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_ENTRIES"])
def test_a_folder_over_a_limit_is_refused_whole(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"engine.projects.listing.{limit}", 3)
    with pytest.raises(FileError, match="over 3 files"):
        list_folder(write_project(tmp_path))
