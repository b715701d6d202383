"""Writes shared vocabularies, and rules that use them."""

from tests.support import rule

RULES = 'ruleset "Orders"\n    uses {}\n' + rule("Total > [the limit]", "Review = true")


def words(version, limit, more="", name="Sales words"):
    return f'vocabulary "{name}"\n    version {version}\nterm [the limit] = {limit}\n{more}\n'


def written(path, text):
    path.write_text(f"format 1\n{text}", encoding="utf-8")
    return path


def limit_of(rules):
    return next(each for each in range(500) if rules.run({"Total": each, "Review": False}).facts["Review"]) - 1
