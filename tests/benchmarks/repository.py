"""Times a repository of 5 and of 500 rulesets, each of 20 versions, and a host that follows one.

python -m tests.benchmarks.repository [URL_OF_AN_EMPTY_DATABASE]
"""

import sys
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import engine
from engine.formats.files import read_document
from engine.repository.records import VersionNumber
from engine.repository.repository import NewDraft, add_draft, new_drafts
from tests.engine.repository.stock import FOUR_RULES, parsed, release, start
from tests.support import DATA

VERSIONS = 20


def fill(repository, numbers):
    """In one transaction. Every version has a text of its own, of 20 rules."""
    (ruleset,) = read_document(DATA / "workloads/wf/pricing-20.rules").rulesets
    (pattern,) = new_drafts(replace(parsed(FOUR_RULES), rulesets=(ruleset,), origin=None), None, None)
    with repository.transaction(writes=True) as db:
        for number in numbers:
            for minor in range(VERSIONS):
                packed = pattern.packed._replace(text=pattern.packed.text + f"# mark {number}.{minor}!\n".encode())
                section = replace(ruleset, version=f"1.{minor}")
                draft = NewDraft(section, f"Rules {number}", "ruleset", VersionNumber(1, minor), packed)
                add_draft(db, draft, "", "", as_next=False)


def best(work, number=1):
    return min(timeit.repeat(work, number=number, repeat=9)) / number


def main(location):
    def first_listing():
        with engine.Repository(location) as fresh:
            fresh.entries()

    repository = engine.Repository(location)
    jobs = {
        "connect and list the names": first_listing,
        "list one name's versions": lambda: repository.versions("Rules 3"),
        "open a version": lambda: repository.open("Rules 3@1.7").document,
        "search every version": lambda: repository.search("mark 3.7!"),
    }
    times = []
    for numbers in (range(5), range(5, 500)):
        fill(repository, numbers)
        times.append([best(each) for each in jobs.values()])
    print(f"{'ms':<30}{'5 rulesets':>14}{'500 rulesets':>14}")
    for label, few, many in zip(jobs, *times, strict=True):
        print(f"{label:<30}{few * 1000:>14.1f}{many * 1000:>14.1f}")

    repository.add(parsed(FOUR_RULES))
    release(repository, "Example@1.0")
    for label, rules in (("a file", engine.load(parsed(FOUR_RULES))), ("deployed", repository.deployed("Example"))):
        print(f"four rules, {label}: {best(lambda rules=rules: rules.run(start()), 200_000) * 1e6:.2f} µs a run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else Path(folder, "rules.db"))
