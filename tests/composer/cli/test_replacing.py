"""No command replaces another kind of file, or work, unless it is forced."""

import os
import shutil
from pathlib import Path

import openpyxl
import pytest

from composer.document.samples import samples_folder
from tests.support import STORED

SAMPLES = samples_folder()


@pytest.fixture(autouse=True)
def pricing(folder):
    shutil.copy(SAMPLES / "order-pricing.ruleset", "p.ruleset")


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


def refused(command, name, *arguments):
    """The message. The file stays as it is until the command is forced."""
    before = Path(name).read_bytes()
    ending = command(*arguments)
    assert (ending.status, Path(name).read_bytes()) == (2, before)
    assert name in ending.err
    assert "--force" in ending.err
    assert command(*arguments, "--force").status == 0
    assert Path(name).read_bytes() != before
    return ending.err


def forget_exports():
    shutil.rmtree(Path(os.environ["RULE_COMPOSER_DATA"], "exports"))


def test_junit_taken_for_a_switch_leaves_the_policy_alone(command):
    shutil.copy(SAMPLES / "product-returns.xml", "policy.xml")
    refused(command, "policy.xml", "test", "--junit", "policy.xml", "p.ruleset")
    assert command("test", "--junit", "policy.xml", "p.ruleset").status == 0


@pytest.mark.parametrize(
    ("option", "name"),
    [("--output", each) for each in ("r.csv", "r.tsv", "r.jsonl", "r.xlsx")] + [("--save-trace", "r.trace")],
)
def test_results_replace_only_earlier_results(command, option, name):
    Path(name).write_text("Quantity,Price\n1,2\n")
    refused(command, name, "run", "orders.ruleset", "order.json", option, name)
    assert command("run", "orders.ruleset", "order.json", option, name).status == 0


def test_results_to_which_someone_added_a_sheet_are_work(command):
    arguments = "run", "orders.ruleset", "order.json", "--output", "r.xlsx"
    command(*arguments)
    book = openpyxl.load_workbook("r.xlsx")
    book.create_sheet("Pivot")["A1"] = "=1+1"
    book.save("r.xlsx")
    refused(command, "r.xlsx", *arguments)


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.jsonl"])
def test_so_are_results_with_a_note_typed_among_them(command, name):
    arguments = "run", "orders.ruleset", "order.json", "--output", name
    assert [command(*arguments).status for _ in range(2)] == [0, 0]
    with Path(name).open("a") as results:
        results.write("Checked with Finance\n")
    refused(command, name, *arguments)
    assert command(*arguments).status == 0


def test_so_are_results_that_were_saved_in_excel(command):
    command(*(arguments := ("run", "orders.ruleset", "order.json", "--output", "r.xlsx")))
    book = openpyxl.load_workbook("r.xlsx")
    book.active["A3"], book.properties.lastModifiedBy = "Checked with Finance", "Ann"
    book.save("r.xlsx")
    refused(command, "r.xlsx", *arguments)


@pytest.mark.parametrize("name", ["p.rules", "q.ruleset", "p.xlsx", "p.html"])
def test_an_earlier_export_is_replaced(command, name):
    assert command("convert", "p.ruleset", name).status == 0
    before = Path(name).read_bytes()
    edit("p.ruleset", "10000", "8000")
    edit("p.ruleset", 'rule "Gold bonus"', 'rule "Bonus"')
    assert command("convert", "p.ruleset", name).status == 0
    assert Path(name).read_bytes() != before


@pytest.mark.parametrize("is_stale", [True, False])
@pytest.mark.parametrize("name", ["p.rules", "p.xml", "p.xlsx", "p.html"])
def test_so_is_one_that_was_made_on_another_machine(command, monkeypatch, tmp_path, name, is_stale):
    if name == "p.xml":
        shutil.copy(SAMPLES / "purchase-orders.ruleset", "p.ruleset")
    if is_stale:
        command("convert", "p.ruleset", name)
    with monkeypatch.context() as colleague:
        colleague.setenv("RULE_COMPOSER_DATA", str(tmp_path / "theirs"))
        edit("p.ruleset", "priority 10\n", "priority 11\n")
        assert command("convert", "p.ruleset", name).status == 0
    if name != "p.xlsx":  # as git does on Windows
        Path(name).write_bytes(Path(name).read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    edit("p.ruleset", '\nrule "', '\nrule "New ')
    edit("p.ruleset", "priority 11\n", "priority 12\n")
    os.utime("p.ruleset", (1e9, 1e9))
    assert command("convert", "p.ruleset", name).status == 0


@pytest.fixture
def unsealed():
    """An export that an earlier release wrote, and its source."""
    for name in ("p.ruleset", "p.rules"):
        shutil.copy(STORED / "export-1" / name, name)
    os.utime("p.ruleset", (1e9, 1e9))


@pytest.mark.parametrize("is_changed", [True, False])
def test_so_is_one_that_an_earlier_release_wrote(command, unsealed, is_changed):
    if is_changed:
        edit("p.ruleset", "10000", "8000")
    assert command("convert", "p.ruleset", "p.rules").status == 0


def test_unless_it_was_edited_after_its_source(command, unsealed):
    edit("p.rules", ">10000<", ">8000<")
    assert "8000" in refused(command, "p.rules", "convert", "p.ruleset", "p.rules")


def test_its_export_of_a_version_is_replaced_too(command, unsealed):
    command("repo", "import", "p.ruleset")
    assert command("repo", "export", "Order pricing@1.0", "p.rules").status == 0


def test_an_export_that_was_edited_elsewhere_is_work_even_if_its_source_is_newer(command):
    command("convert", "p.ruleset", "p.rules")
    forget_exports()
    edit("p.rules", ">10000<", ">8000<")
    os.utime("p.rules", (1e9, 1e9))
    assert "8000" in refused(command, "p.rules", "convert", "p.ruleset", "p.rules")


def test_an_export_of_other_rules_is_work(command):
    command("convert", "p.ruleset", "p.rules")
    forget_exports()
    assert 'Rule "Subtotal" removed' in refused(command, "p.rules", "convert", "orders.ruleset", "p.rules")


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize("name", ["p.rules", "q.ruleset"])
def test_an_export_that_was_edited_is_work(command, name, is_known):
    os.utime("p.ruleset", (1e9, 1e9))
    command("convert", "p.ruleset", name)
    edit(name, "10000", "8000")
    if not is_known:
        forget_exports()
    assert "8000" in refused(command, name, "convert", "p.ruleset", name)


def test_an_export_whose_source_is_gone_is_the_only_copy(command):
    command("convert", "p.ruleset", "q.ruleset")
    Path("p.ruleset").unlink()
    assert 'Rule "Subtotal" removed' in refused(command, "q.ruleset", "convert", "orders.ruleset", "q.ruleset")


def test_a_comment_is_work(command):
    shutil.copy("p.ruleset", "q.ruleset")
    edit("q.ruleset", "formula Total", "# Agreed with Finance\nformula Total")
    assert "Agreed with Finance" in refused(command, "q.ruleset", "convert", "p.ruleset", "q.ruleset")


def test_someones_workbook_is_not_converted_over(command):
    book = openpyxl.Workbook()
    book.active["A1"] = "=1+1"
    book.save("p.xlsx")
    assert "workbook" in refused(command, "p.xlsx", "convert", "p.ruleset", "p.xlsx")


@pytest.mark.parametrize(("name", "text"), [("p.xml", "<Order/>"), ("p.html", "<p>Mine"), ("p.rules", "ACTION==add")])
def test_nor_is_another_kind_of_file(command, name, text):
    Path(name).write_text(text)
    refused(command, name, "convert", SAMPLES / "product-returns.xml" if name == "p.xml" else "p.ruleset", name)


def test_there_and_back_keeps_scenarios_terms_and_tables(command):
    command("convert", "p.ruleset", "p.rules")
    assert 'Table "Shipping"' in refused(command, "p.ruleset", "convert", "p.rules", "p.ruleset")


def test_a_second_repo_export_keeps_edits_that_the_repository_lacks(command):
    command("repo", "import", "p.ruleset")
    arguments = "repo", "export", "Order pricing@1.0", "n.ruleset"
    assert command(*arguments).status == command(*arguments).status == 0
    edit("n.ruleset", "10000", "8000")
    assert "8000" in refused(command, "n.ruleset", *arguments)


def test_edits_that_the_repository_has_are_not_lost_by_an_export(command):
    command("repo", "import", "p.ruleset")
    shutil.copy("p.ruleset", "n.ruleset")
    edit("n.ruleset", "10000", "8000")
    command("repo", "save", "Order pricing@1.0", "n.ruleset")
    assert command("repo", "export", "Order pricing@1.0", "p.ruleset").status == 0
    assert "8000" in Path("p.ruleset").read_text(encoding="utf-8")


def test_repo_save_asks_before_a_file_that_is_cut_short_empties_the_draft(command):
    command("repo", "import", "p.ruleset")
    Path("p.ruleset").write_bytes(Path("p.ruleset").read_bytes()[:850])
    ending = command("repo", "save", "Order pricing@1.0", "p.ruleset")
    assert (ending.status, 'Table "Shipping" removed' in ending.err) == (2, True)
    assert command("test", "repo:Order pricing@1.0").status == 0
    assert "--save 1" in command("repo", "save", "Order pricing@1.0", "p.ruleset", "--force").out
    command("repo", "restore", "Order pricing@1.0", "--save", "1")
    assert command("test", "repo:Order pricing@1.0").status == 0


def test_repo_save_asks_before_a_merge_removes_a_rule(command):
    command("repo", "import", "orders.ruleset")
    for name in ("mine.ruleset", "theirs.ruleset"):
        command("repo", "export", "Orders@1.0", name)
    edit("theirs.ruleset", 'rule "Total"\n    if Quantity >= 0\n    then Total = Price / Quantity\n    else Halt\n', "")
    assert command("repo", "save", "Orders@1.0", "theirs.ruleset").status == 0
    edit("mine.ruleset", "> 10", "> 20")
    ending = command("repo", "save", "Orders@1.0", "mine.ruleset")
    assert (ending.status, 'Rule "Total" removed' in ending.err) == (2, True)
    assert "> 10" in command("show", "repo:Orders@1.0").out
    assert command("repo", "save", "Orders@1.0", "mine.ruleset", "--force").status == 0
    assert "> 20" in command("show", "repo:Orders@1.0").out


@pytest.mark.parametrize(("old", "new"), [("10000", "1000"), ("12.50", "13")])
def test_a_colleagues_shorter_number_is_a_change_and_no_removal(command, old, new):
    command("repo", "import", "p.ruleset")
    for name in ("mine.ruleset", "theirs.ruleset"):
        command("repo", "export", "Order pricing@1.0", name)
    edit("theirs.ruleset", old, new)
    edit("mine.ruleset", "Quantity > 0", "Quantity > 1")
    for name in ("theirs.ruleset", "mine.ruleset"):
        assert command("repo", "save", "Order pricing@1.0", name).status == 0
    text = command("show", "repo:Order pricing@1.0").out
    assert (old in text, f" {new}" in text, "Quantity > 1" in text) == (False, True, True)


def test_results_that_are_open_in_excel_are_found_before_the_batch(command, monkeypatch):
    Path("order.json").write_text('{"Quantity": 0, "Price": 1}')
    arguments = "run", "orders.ruleset", "order.json", "--output", "r.csv"
    assert "zero" in command(*arguments).err
    real = Path.open

    def locked(path, mode="r", *more, **options):
        if path.name == "r.csv" and mode != "rb":
            raise PermissionError(13, "Permission denied")
        return real(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", locked)
    ending = command(*arguments)
    assert (ending.status, "Excel" in ending.err, "zero" in ending.err) == (2, True, False)


def test_results_that_are_opened_during_the_batch_are_kept(command, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", locked)
    ending = command("run", "orders.ruleset", "order.json", "--output", "r.csv")
    assert (ending.status, "r (2).csv" in ending.err) == (2, True)
    assert "5.25" in Path("r (2).csv").read_text(encoding="utf-8")
    assert not [*Path().glob(".*.tmp")]


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_a_save_keeps_owner_and_group(command):
    os.chown("p.ruleset", 4321, 8765)
    Path("p.ruleset").chmod(0o660)
    assert command("convert", "orders.ruleset", "p.ruleset", "--force").status == 0
    status = Path("p.ruleset").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (4321, 8765, 0o660)


def test_a_rule_book_does_not_replace_a_release_report(command):
    command("repo", "import", "p.ruleset")
    for _ in range(2):
        assert command("repo", "report", "Order pricing@1.0", "r.html").status == 0
    assert "It is a release report." in refused(command, "r.html", "convert", "p.ruleset", "r.html")


def test_edited_classes_are_not_called_damaged(command):
    assert command("convert", "p.ruleset", "p.cs").status == 0
    edit("p.cs", "public", "internal")
    assert "an export that was edited" in refused(command, "p.cs", "convert", "p.ruleset", "p.cs")


def test_an_unknown_ending_is_answered_with_all_that_can_be_written(command):
    message = command("convert", "p.ruleset", "p.ods").err
    assert all(each in message for each in (".rules", ".dmn", ".pdf", ".cs"))
