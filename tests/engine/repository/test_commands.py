"""The `repo` commands, and `repo:NAME` in the others."""

import json
import pickle
from pathlib import Path

import pytest

from composer.cli.options import RulesOptions
from composer.cli.run import batch_for
from engine.batch.inputs import FactsFile, FileNumber
from engine.facts.files import FactRecord, ParsedJson
from tests.composer.cli.conftest import command, process  # noqa: F401
from tests.engine.repository.conftest import as_user
from tests.engine.repository.stock import FOUR_RULES, start

DRAFT = "Example@1.0"


@pytest.fixture
def do(command, location, tmp_path, monkeypatch):  # noqa: F811
    """Runs a command as one of several authors, each with a data folder of their own."""
    monkeypatch.chdir(tmp_path)
    Path("example.ruleset").write_text(FOUR_RULES)
    Path("start.json").write_text(json.dumps(start()))

    def do(*arguments, by="first", status=0):
        monkeypatch.setenv("RULE_COMPOSER_AUTHOR", by)
        monkeypatch.setenv("RULE_COMPOSER_DATA", str(tmp_path / by))
        ending = command(*arguments, "--repository", as_user(location, by))
        assert ending.status == status, ending.err
        return ending

    assert do("repo", "import", "example.ruleset").out == "Imported Example@1.0 as a draft.\n"
    return do


def written(name, old, new, text=None):
    Path(name).write_text((text or Path(name).read_text()).replace(old, new))
    return name


def test_the_toolkits_story_on_the_command_line(do):
    def result(rules="repo:Example"):
        ending = do("run", rules, "start.json", "--json")
        return [*ending.lines[0]["facts"].values()], ending.err

    assert "is deployed" in do("run", "repo:Example", "start.json", status=2).err
    do("repo", "publish", DRAFT)
    do("repo", "deploy", DRAFT)
    assert do("repo", "copy", DRAFT, "--major").out == "Made the draft Example@2.0.\n"
    do("repo", "save", "Example@2.0", written("example.ruleset", "E = 7", "E = 7000"), "--why", "Inflation")
    assert result() == ([15, 5, 5, 2, 7], "Running Example@1.0.\n")
    assert result("repo:Example@2.0")[0][4] == 7000
    assert do("repo", "publish", "Example@2.0").out.splitlines() == [
        "Since Example@1.0: 1 changed.",
        '  Rule "R1" then: E = 7 → E = 7000',
        "Published Example@2.0.",
    ]
    do("repo", "deploy", "Example@2.0", by="second")
    assert result() == ([15, 5, 5, 2, 7000], "Running Example@2.0.\n")
    assert [line.split("  ")[:2] for line in do("repo", "list").out.splitlines()] == [
        ["Example@2.0", "live"],
        ["Example@1.0", "published"],
    ]
    assert "Callers get Example@1.0" in do("repo", "undeploy", "Example@2.0").out
    assert result()[0][4] == 7
    assert "saved: Inflation" in do("repo", "history", "Example").out
    history = json.loads(do("repo", "history", "Example@2.0", "--json").out)
    assert [(each["action"], each["author"]) for each in history[:2]] == [
        ("undeployed", "first"),
        ("deployed", "second"),
    ]


def test_other_commands_read_versions(do):
    assert "then E = 7" in do("show", f"repo:{DRAFT}").out
    do("convert", f"repo:{DRAFT}", "again.ruleset")
    assert Path("again.ruleset").read_text() == FOUR_RULES
    assert "E = 8" in do("compare", f"repo:{DRAFT}", written("again.ruleset", "E = 7", "E = 8"), status=1).out
    assert do("repo", "search", "e = 7").out == 'Example@1.0:30: rule "R1": then E = 7\n'
    do("repo", "search", "nowhere", status=1)


def test_a_version_goes_through_a_workbook(do):
    do("repo", "export", DRAFT, "example.xlsx")
    do("repo", "save", DRAFT, "example.xlsx")
    assert do("repo", "import", "example.xlsx", "--next").out == "Imported Example@1.1 as a draft.\n"
    for version in ("1.0", "1.1"):
        assert do("run", f"repo:Example@{version}", "start.json", "--json").lines[0]["facts"]["E"] == 7


def test_workers_run_the_version_that_the_run_began_with(do, location):
    do("repo", "publish", DRAFT)
    do("repo", "deploy", DRAFT)
    sent = pickle.dumps(batch_for("repo:Example", [FactsFile("start.json")], RulesOptions(repository=location)).runner)
    do("repo", "undeploy", DRAFT)
    assert (
        pickle.loads(sent)((FileNumber(0), FactRecord("start.json", None, ParsedJson(start())))).value["facts"]["E"]
        == 7
    )
    assert location.encode() not in sent


@pytest.mark.parametrize("second", ["first", "second"])
def test_exported_files_remember_their_base_through_several_saves(do, second):
    do("repo", "export", DRAFT, "mine.ruleset")
    do("repo", "export", DRAFT, "theirs.ruleset", by=second)
    do("repo", "save", DRAFT, written("theirs.ruleset", "E = 7", "E = 8"), by=second)
    for old, new in (("priority 3", "priority 30"), ("priority 30", "priority 31")):
        assert "merged" in do("repo", "save", DRAFT, written("mine.ruleset", old, new)).out
    do("repo", "export", DRAFT, "all.ruleset")
    assert Path("all.ruleset").read_text() == FOUR_RULES.replace("E = 7", "E = 8").replace("ty 3", "ty 31")


def test_a_file_of_unknown_past_replaces_only_its_authors_own_saves(do):
    for name in ("8", "9", "8"):
        said = do("repo", "save", DRAFT, written(f"{name}.ruleset", "E = 7", f"E = {name}", FOUR_RULES)).out
    assert said.splitlines() == ["Saved Example@1.0: 1 changed.", '  Rule "R1" then: E = 9 → E = 8']
    theirs = written("theirs.ruleset", "E = 7", "E = 10", FOUR_RULES)
    refusal = do("repo", "save", DRAFT, theirs, by="second", status=2).err
    assert 'Rule "R1"' in refusal
    assert "E = 8" in do("show", f"repo:{DRAFT}").out
    do("repo", "save", DRAFT, theirs, *refusal.rstrip(".\n").split()[-2:], by="second")
    do("repo", "save", DRAFT, written(theirs, "E = 10", "E = 11"), by="second")
    assert "E = 11" in do("show", f"repo:{DRAFT}").out


def test_a_file_exported_before_a_copy_keeps_what_others_saved_in_between(do):
    do("repo", "export", DRAFT, "mine.ruleset")
    do("repo", "save", DRAFT, written("theirs.ruleset", "E = 7", "E = 8", FOUR_RULES), by="second")
    do("repo", "copy", DRAFT)
    do("repo", "copy", "Example@1.1", "--major")
    assert "merged" in do("repo", "save", "Example@2.0", written("mine.ruleset", "priority 3", "priority 30")).out
    shown = do("show", "repo:Example@2.0").out
    assert "E = 8" in shown and "priority 30" in shown


def test_an_unedited_export_replaces_later_saves_only_when_told_to(do):
    do("repo", "export", DRAFT, "old.ruleset")
    do("repo", "save", DRAFT, written("new.ruleset", "E = 7", "E = 8", FOUR_RULES))
    advice = do("repo", "save", DRAFT, "old.ruleset").out
    assert "changes no rule" in advice
    assert "E = 8 → E = 7" in do("repo", "save", DRAFT, "old.ruleset", *advice.rstrip(".\n").split()[-2:]).out


def test_scenarios_outlive_an_edit_in_a_file_that_cannot_hold_them(do):
    scenario = 'E = 7\n\nscenario "Seven"\n    given "start.json"\n    expect E == 7'
    do("repo", "save", DRAFT, written("example.ruleset", "E = 7", scenario))
    do("repo", "export", DRAFT, "example.rules")
    assert "Scenario" not in do("repo", "save", DRAFT, written("example.rules", ">7<", ">8<")).out
    Path("start.json").unlink()
    assert 'Scenario "Seven"' in do("repo", "publish", DRAFT, status=2).err
    do("repo", "export", DRAFT, "again.rules")
    assert Path("again.rules").read_text() == Path("example.rules").read_text()


def test_a_draft_with_errors_is_kept_with_a_warning(do):
    written("example.ruleset", "E = 7", "E = 7 +")
    for words in (("save", DRAFT, "example.ruleset"), ("import", "example.ruleset", "--next")):
        warning = do("repo", *words).err
        assert "cannot be published" in warning and 'rule "R1"' in warning
    assert "--next" in do("repo", "import", "example.ruleset", status=2).err


def test_names_are_found_as_they_are_typed_and_listed_as_in_a_dictionary(do):
    do("repo", "import", written("other.ruleset", "Example", "cafe\\u0301", FOUR_RULES))
    do("repo", "copy", "caf\u00e9@1.0")
    assert [each["name"][0] for each in json.loads(do("repo", "list", "--json").out)] == ["c", "c", "E"]
    assert "name one of Example@1.0" in do("repo", "copy", "Example@v1.0", status=2).err


def test_rename_delete_and_saves_can_be_undone(do):
    do("repo", "save", DRAFT, written("example.ruleset", "E = 7", "E = oops +"))
    assert 'rule "R1"' in do("repo", "publish", DRAFT, status=2).err
    do("repo", "rename", "Example", "Sample")
    do("repo", "delete", "Sample@1.0")
    assert json.loads(do("repo", "list", "--json").out) == []
    do("repo", "restore", "Sample@1.0")
    do("repo", "restore", "Sample@1.0", "--save", "1")
    do("repo", "rename", "Sample", "Example")
    assert do("repo", "publish", DRAFT, "--dry-run").out.endswith("Example@1.0 is still a draft.\n")
    do("repo", "export", DRAFT, "again.ruleset")
    assert Path("again.ruleset").read_text() == FOUR_RULES


def test_publishing_runs_the_scenarios(do):
    scenario = 'E = 7\n\nscenario "Eight"\n    given "start.json"\n    expect E == 8'
    do("repo", "save", DRAFT, written("example.ruleset", "E = 7", scenario))
    assert 'Scenario "Eight"' in do("repo", "publish", DRAFT, status=2).err
    do("repo", "publish", DRAFT, "--despite", "Agreed with sales")
    assert "failed: Agreed with sales" in do("repo", "history", DRAFT).out


def test_no_command_writes_over_the_repository(command, tmp_path):  # noqa: F811
    rules, file = tmp_path / "example.ruleset", tmp_path / "rules.xml"
    rules.write_text(FOUR_RULES)
    command("repo", "import", rules, "--repository", file)
    assert command("run", f"repo:{DRAFT}", "-", "--output", file, "--repository", file).status == 2
    assert DRAFT in command("repo", "list", "--repository", file).out


@pytest.mark.parametrize("words", [("repo", "list"), ("show",), ("repo", "list", "Example", "--repositry"), ()])
def test_an_address_in_the_wrong_place_is_not_repeated(command, words):  # noqa: F811
    ending = command(*words, "postgresql://user:hunter2@127.0.0.1/rules")
    assert (ending.status, "hunter2" in ending.err + ending.out) == (2, False)


def test_commands_on_files_import_no_database(process, tmp_path):  # noqa: F811
    (tmp_path / "example.ruleset").write_text(FOUR_RULES)
    with process("show", tmp_path / "example.ruleset", python=["-X", "importtime"]) as started:
        out, log = started.communicate()
    assert b"R4" in out
    assert not [each for each in (b"sqlalchemy", b"engine.repository", b"cli.repo") if each in log]


def test_listing_versions_imports_neither_migrations_nor_the_compiler(command, process):  # noqa: F811
    command("repo", "list")
    with process("repo", "list", python=["-X", "importtime"]) as started:
        _, log = started.communicate()
    assert b"no versions yet" in log
    assert not [each for each in (b"alembic", b"engine.compiler", b"language.checking") if each in log]


def test_a_deployment_that_breaks_a_caller_needs_despite(do):
    header = "    mode inference\nfact O\n    X: int = 0\n"
    Path("sub.ruleset").write_text(f'ruleset "Sub"\n{header}rule "r"\n    if true\n    then O.X = 1\n')
    scenario = 'scenario "s"\n    given {"O": {}}\n    expect O.X == 1\n'
    Path("main.ruleset").write_text(
        f'ruleset "Main"\n{header}rule "r"\n    if O.X == 0\n    then Run("Sub", O)\n{scenario}'
    )
    for name in ("Sub", "Main"):
        do("repo", "import", f"{name.lower()}.ruleset")
        do("repo", "publish", f"{name}@1.0")
        do("repo", "deploy", f"{name}@1.0")
    do("repo", "import", written("sub.ruleset", "O.X = 1", "O.X = 2"), "--next")
    do("repo", "publish", "Sub@1.1")
    refusal = do("repo", "deploy", "Sub@1.1", status=2).err
    assert 'Main@1.0: Scenario "s"' in refusal and "--despite" in refusal
    assert "Callers get Sub@1.1" in do("repo", "deploy", "Sub@1.1", "--despite", "New tariff").out
    assert "No scenario of Main@1.0 fails" in do("repo", "undeploy", "Sub@1.1").out


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".config/app/settings.json", '{"A": 1, "note": "PRIVATE"}', "hidden"),
        ("settings.json", '{"note": "PRIVATE"}', "none of the facts"),
    ],
)
def test_a_hidden_or_unrelated_file_is_not_stored(do, name, content, cause):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    Path("example.ruleset").write_text(f'{FOUR_RULES}scenario "s"\n    given "{name}"\n')
    for words in (("import", "example.ruleset", "--next"), ("save", DRAFT, "example.ruleset")):
        refusal = do("repo", *words, status=2).err
        assert name in refusal and cause in refusal
    assert "PRIVATE" not in do("show", f"repo:{DRAFT}").out


@pytest.mark.parametrize("facts", ['{"A": 1, "note": "PRIVATE"}', '{"A": 1, "Lines": [{"N": 1, "note": "PRIVATE"}]}'])
def test_a_file_with_more_than_the_rules_know_is_stored_only_if_that_is_asked_for(do, facts):
    Path("mixed.json").write_text(facts)
    types = "    this F\nfact F\n    A: int\n    Lines: list of Line\nfact Line\n    N: int\n"
    Path("m.ruleset").write_text(f'ruleset "M"\n{types}scenario "s"\n    given "mixed.json"\n')
    for words in (("import", "m.ruleset"), ("save", "M@1.0", "m.ruleset")):
        refusal = do("repo", *words, status=2).err
        assert "mixed.json" in refusal and "know: note." in refusal and "--with-facts" in refusal
        assert "mixed.json" in do("repo", *words, "--with-facts").out


def test_the_files_that_are_stored_are_named(do):
    Path("example.ruleset").write_text(f'{FOUR_RULES}scenario "s"\n    given "start.json"\n    expect E == 7\n')
    for words in (("import", "example.ruleset", "--next"), ("save", DRAFT, "example.ruleset")):
        assert "stored with the rules:\n  start.json\n" in do("repo", *words).out


@pytest.mark.parametrize("source", ["example.ruleset", f"repo:{DRAFT}"])
def test_the_rule_book_has_facts_only_if_they_are_asked_for(do, source):
    Path("example.ruleset").write_text(f'{FOUR_RULES}scenario "s"\n    given {{"A": 19800229}}\n    expect E == 7\n')
    do("repo", "save", DRAFT, "example.ruleset")
    do("convert", source, "book.html")
    assert "19800229" not in Path("book.html").read_text(encoding="utf-8")
    do("convert", source, "book.html", "--with-facts")
    assert "A: 19800229" in Path("book.html").read_text(encoding="utf-8")


def test_a_caller_without_scenarios_is_not_said_to_pass(do):
    header = "    mode inference\nfact O\n    X: int = 0\n"
    for name, action in (("Sub", "O.X = 1"), ("Main", 'Run("Sub", O)'), ("Sub", "O.X = 2")):
        Path("r.ruleset").write_text(f'ruleset "{name}"\n{header}rule "r"\n    if O.X == 0\n    then {action}\n')
        version = do("repo", "import", "r.ruleset", "--next").out.split()[1]
        do("repo", "publish", version)
        said = do("repo", "deploy", version)
    assert "the effect on Main@1.0 is untested" in said.err and "No scenario" not in said.out


def test_a_draft_is_reviewed_scheduled_and_rolled_back(do):
    do("repo", "publish", DRAFT)
    do("repo", "deploy", DRAFT)
    assert "needs 1 approval" in do("repo", "policy", "--approvals", "1", "--why", "Audit").out
    draft = "Example@1.1"
    do("repo", "copy", DRAFT)
    do("repo", "save", draft, written("example.ruleset", "E = 7", "E = 8"))
    assert "An author can submit it" in do("repo", "publish", draft, "--despite", "x", status=2).err
    do("repo", "submit", draft)
    assert f"{draft}  waiting" in do("repo", "review", by="second").out
    do("repo", "comment", draft, "--rule", "R1", "--why", "Why\x1b[2J 8?", by="second")
    do("repo", "reject", draft, "--why", "Explain\x1b[2J", by="second")
    assert "Explain [2J" in do("repo", "publish", draft, status=2).err
    shown = do("repo", "review", draft).out
    assert all(each in shown for each in ("E = 7 → E = 8", 'commented on "R1"', "Sent back by second"))
    assert "\x1b" not in shown
    do("repo", "submit", draft)
    assert "Someone other than first can" in do("repo", "approve", draft, status=2).err
    assert "not 1" in do("repo", "approve", draft, "--save", "1", by="second", status=2).err
    do("repo", "approve", draft, by="second")
    do("repo", "publish", draft)
    assert "with a zone" in do("repo", "deploy", draft, "--at", "2090-04-01", status=2).err
    assert "E = 7 → E = 8" in do("repo", "deploy", draft, "--at", "2090-04-01T00:00Z").out
    assert "goes live at 2090-04-01 00:00 UTC" in do("repo", "list").out
    assert json.loads(do("repo", "list", "--json").out)[0]["scheduled"] == "2090-04-01T00:00:00+00:00"
    do("repo", "cancel", draft)
    do("repo", "deploy", draft)
    assert "Callers get Example@1.0" in do("repo", "rollback", "Example").out
    assert "policy changed from 0 to 1 approval: Audit" in do("repo", "history", "Example").out


def test_a_fix_to_an_old_line_reaches_callers_only_as_a_downgrade(do):
    do("repo", "copy", DRAFT, "--major")
    for version in ("Example@2.0", DRAFT):
        do("repo", "publish", version)
        said = do("repo", "deploy", version)
    assert said.out == "Deployed Example@1.0. Callers get Example@2.0.\n" and "--downgrade" in said.err
    assert "Callers get Example@1.0" in do("repo", "deploy", DRAFT, "--downgrade").out


def test_a_review_measures_the_impact_and_errors_bar_an_approval(do):
    do("repo", "publish", DRAFT)
    do("repo", "copy", DRAFT)
    draft, scenario = "Example@1.1", f'\nscenario "Start"\n    given {json.dumps(start())}\n'
    do("repo", "save", draft, written("example.ruleset", "E = 7", "E = 8", FOUR_RULES + scenario))
    assert "On the scenarios' facts: 1 of 1 outcome changes" in do("repo", "review", draft).out
    assert "start.json  E: 7 → 8" in do("repo", "review", draft, "start.json").out
    assert "is published" in do("repo", "review", DRAFT, "start.json", status=2).err
    do("repo", "save", draft, written("example.ruleset", "E = 8", 'E = 8 * "x"'))
    do("repo", "submit", draft)
    assert "has errors" in do("repo", "approve", draft, by="second", status=2).err
