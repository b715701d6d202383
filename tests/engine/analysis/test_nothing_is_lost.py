"""Random edits, saves and merges in each format: whatever goes was deleted by the user, or named to them first."""

import random
import re

import pytest

from composer.document import storage
from engine.analysis.merging import merge
from engine.formats.files import read_bytes
from engine.formats.rebasing import rebased
from engine.formats.saving import ruleset_text
from engine.model.errors import FileError

_MARK = re.compile(r"\b7\d{4}\b")  # each thing that can be lost holds a number of its own


class Author:
    """Edits the text of a document, as the Text tab does."""

    def __init__(self, seed, ending):
        self.random, self.ending = random.Random(seed), ending
        self.marks = iter(range(70_000, 80_000))

    def item(self, kind=None):
        a, b, c, d = (next(self.marks) for _ in range(4))
        comment = f"# note {d}\n"
        rule = f'rule "R{a}"\n    if F.X > {a}\n    then F.Y = {b}\n         F.Z = {c}\n'
        scenario = f'scenario "S{a}"\n    given {{"X": {a}}}\n    expect F.Y == {b}\n    expect F.Z == {c}\n'
        table = f'table "T{a}"\n    | if F.X | then F.Y |\n    | {a} | 1 |\n    | {b} | 2 |\n    | {c} | 3 |\n'
        kinds = [rule, rule, scenario, table, f"term [limit n{a}x] = {a}\n"]
        if kind:
            return "\n" + {"rule": rule, "table": table}[kind]
        if self.ending == ".ruleset":
            kinds += [comment + rule, comment + scenario, f"{comment}\n"]
        return "\n" + self.random.choice(kinds)

    def first(self):
        facts = 'fact F\n    clr "Shop.F, Shop"\n    instances 1\n    X: int\n    Y: int\n    Z: int\n'
        head = "    mode inference\n" if self.ending == ".xml" else "fact this\n    F: F\n"
        items = "".join(map(self.item, ("table", "rule", None, None, None, None)))
        return read_bytes(f'ruleset "P"\n{head}{facts}{items}'.encode(), "p.ruleset")

    def edited(self, content):
        shown = text = ruleset_text(content)
        kinds = self.random.choices(["add", "row", "row", "swap", "delete", "change"], k=self.random.randint(1, 4))
        rows = "" if "row" in kinds else r"|\| 7"  # a row that takes another's place is a change, and no removal
        for kind in kinds:
            parts = [
                *re.finditer(r"^(rule|table|scenario|term) .*\n( .*\n)*", text, re.MULTILINE),
                *re.finditer(rf"^( +(F\.Z =|expect{rows})|# note).*\n", text, re.MULTILINE),
            ]
            match kind if parts else "add":
                case "add":
                    text += self.item()
                case "row":
                    for row in self.random.sample(found := re.findall(r"(?m)^ +\| 7.*\n", text), len(found[:1])):
                        text = text.replace(row, f"{row}    | {next(self.marks)} | 5 |\n")
                case "swap":  # two actions make way for a new one
                    text = re.sub(r"F\.Y = 7\d+\n +F\.Z = 7\d+", f"F.Y = {next(self.marks)}", text, count=1)
                case "delete":
                    part = self.random.choice(parts)
                    text = text[: part.start()] + text[part.end() :]
                case "change":
                    text = text.replace("| 2 |", "| 4 |", 1).replace("F.X > ", "F.X >= ", 1)
        before, after = (read_bytes(each.encode(), "p.ruleset") for each in (shown, text))
        result = after if self.ending == ".ruleset" else rebased(content, before, after)
        assert marks(result) == set(_MARK.findall(text))
        return result


def marks(content):
    return set(_MARK.findall(ruleset_text(content)))


def saved(content, path, previous):
    file = storage.prepared(content, path, previous, None)
    storage.store(file, previous)
    assert marks(storage.load(path)[0]) == marks(content)
    return file


def names_of(content, mark):
    """A line may name a thing by the item that it is part of."""
    items = re.split(r"\n(?=[a-z])", ruleset_text(content))
    return {mark, *(re.search(r"7\d{4}", each)[0] for each in items if mark in each)}


@pytest.mark.slow
@pytest.mark.parametrize("ending", [".ruleset", ".rules", ".xml"])
@pytest.mark.parametrize("seed", range(25))
def test_nothing_goes_unseen(tmp_path, ending, seed):
    author, path = Author(seed, ending), tmp_path / f"p{ending}"
    saved(author.first(), path, None)
    base, file = storage.load(path)
    mine = author.edited(base)
    if seed % 2:
        saved(author.edited(base), path, file)
    else:
        victim = file.scenarios.path if file.scenarios and file.scenarios.data and seed % 8 else path
        victim.write_bytes(victim.read_bytes()[: author.random.randrange(victim.stat().st_size - 20)])
        assert file.has_changed()
    try:
        theirs, latest = storage.load(path)
        _ = latest.scenarios and latest.scenarios.document
    except FileError:  # the window then offers to replace it
        saved(mine, path, file)
        return
    merged = merge(base, storage.prepared(mine, path, file, None).read(), theirs)
    choices = [author.random.choice(["mine", "theirs"]) for _ in merged.clashes]
    chosen = " ".join(each.mine + each.theirs for each in merged.clashes)
    listed = " ".join(merged.removals(choices))

    kept, removed = merged.resolved(choices, keeps=True), merged.resolved(choices)
    assert not {each for each in marks(mine) - marks(kept) if each not in chosen}
    for mark in (marks(mine) | (marks(theirs) - marks(base))) - marks(removed):
        assert mark in chosen or any(each in listed for each in names_of(mine, mark))
    for mark in marks(theirs) - marks(base) - marks(kept):
        assert mark in chosen + listed
    saved(kept if listed else removed, path, latest)
