"""The manual's links lead somewhere, and it leaves out no page, command or option."""

import re

import pytest
from typer.main import get_command

from composer.cli.commands import commands
from composer.cli.repo import commands as repo_commands
from tests.manual.pages import PAGES, ROOT, anchors, links


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [each for each in links(page) if "://" not in each and not leads_somewhere(each)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {ROOT / each for each in links(PAGES[0])} == set()


def test_every_picture_is_shown():
    assert set((ROOT / "docs").glob("*.png")) - {page.parent / each for page in PAGES for each in links(page)} == set()


@pytest.mark.parametrize(
    ("group", "pages"),
    [(commands, ["command-line", "flows"]), (repo_commands, ["versions", "review"])],
    ids=["main", "repo"],
)
def test_every_command_and_option_is_described(group, pages):
    text = "".join((ROOT / "docs" / f"{each}.md").read_text(encoding="utf-8") for each in pages)
    found = get_command(group).commands
    options = {each.opts[0] for command in found.values() for each in command.params if each.opts[0][0] == "-"}
    assert {*found, *options} - set(re.findall(r"`([\w-]+)", text)) == set()
