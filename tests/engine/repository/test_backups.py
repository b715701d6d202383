"""A repository that is put back from a backup."""

import shutil
from pathlib import Path

from tests.composer.cli.conftest import command  # noqa: F401
from tests.engine.repository.stock import FOUR_RULES


def test_a_file_is_not_taken_to_come_from_another_save_of_the_same_number(command, tmp_path, monkeypatch):  # noqa: F811
    def do(verb, file, by):
        monkeypatch.setenv("RULE_COMPOSER_AUTHOR", by)
        return command("repo", verb, "Example@1.0", file, "--repository", "rules.db")

    monkeypatch.chdir(tmp_path)
    for value in (7, 8, 9):
        Path(f"{value}.ruleset").write_text(FOUR_RULES.replace("E = 7", f"E = {value}"))
    command("repo", "import", "7.ruleset", "--repository", "rules.db")
    shutil.copy("rules.db", "backup.db")
    do("save", "8.ruleset", "first")
    do("export", "mine.ruleset", "first")
    shutil.copy("backup.db", "rules.db")
    do("save", "9.ruleset", "second")
    assert "clash" in do("save", "mine.ruleset", "first").err
