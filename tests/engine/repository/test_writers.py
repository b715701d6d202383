"""Several authors at once, and writers that die."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.repository.errors import StaleError
from engine.repository.repository import Repository
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, start, text_of

DRAFT = "Example@1.0"

# Stops for good at the given statement of its second save, or just before the commit.
DOOMED = """
import sys, time
from sqlalchemy import Engine, event
from engine.repository.repository import Repository
from tests.engine.repository.stock import edit

repository = Repository(sys.argv[1])
print(edit(repository, "Example@1.0", "E = 7", "E = 8").revision, flush=True)
has_written = False

def stop(*_):
    if has_written:
        print("stopped", flush=True)
        time.sleep(60)

@event.listens_for(Engine, "after_cursor_execute")
def watch(connection, cursor, statement, *_):
    global has_written
    has_written |= statement.startswith("INSERT")
    if statement.startswith(sys.argv[2]):
        stop()

event.listen(Engine, "commit", stop)
# Large enough that SQLite spills pages into the file before it commits.
edit(repository, "Example@1.0", "E = 8", "E = 9\\n\\n# " + "padding " * 400_000)
"""

WRITER = """
import sys
from engine.repository.repository import Repository
from tests.engine.repository.stock import parsed, text_of

location, author = sys.argv[1:]
repository = Repository(location, author=author)
base, text = repository.version("Example@1.0").revision, text_of(repository, "Example@1.0")
print(flush=True)
input()
for number in range(3):
    name = f"{author} {number}"
    saved = repository.save("Example@1.0", parsed(f'{text}\\nrule "{name}"\\n    if A == {number}\\n'), base=base)
    base, text = saved.revision, saved.file_bytes(".ruleset").decode()
    print(name, flush=True)
"""


@pytest.fixture
def base(repository):
    return repository.add(parsed(FOUR_RULES))[0].revision


def started(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_changes_to_different_rules_merge_by_themselves(repository, colleague, base):
    edit(colleague, DRAFT, "E = 7", "E = 8 # theirs", base=base)
    saved = edit(repository, DRAFT, "priority 3", "priority 30", base=base)
    assert text_of(repository, DRAFT) == FOUR_RULES.replace("E = 7", "E = 8 # theirs").replace("ty 3", "ty 30")
    assert text_of(repository, DRAFT, saved.unmerged) == FOUR_RULES.replace("ty 3", "ty 30")
    assert [each.action for each in repository.history(DRAFT)] == ["merged", "saved", "saved", "imported"]


def test_a_clash_names_the_rule_and_overwrites_nothing(repository, colleague, base):
    theirs = edit(colleague, DRAFT, "E = 7", "E = 8", base=base)
    with pytest.raises(StaleError, match=r'(?s)second has saved.*Rule "R1"') as refusal:
        edit(repository, DRAFT, "E = 7", "E = 9", base=base)
    assert (refusal.value.base.revision, refusal.value.theirs.revision) == (base, theirs.revision)
    assert repository.load(DRAFT).run(start()).facts["E"] == 8


def test_a_restore_counts_as_a_save_for_those_still_editing(repository, colleague, base):
    second = edit(repository, DRAFT, "E = 7", "E = 8").revision
    colleague.restore(DRAFT, base)
    edit(repository, DRAFT, "priority 3", "priority 30", base=second)
    assert text_of(repository, DRAFT) == FOUR_RULES.replace("ty 3", "ty 30")


@pytest.mark.parametrize("moment", ["UPDATE rule_versions", "COMMIT"])
def test_a_writer_killed_in_mid_save_loses_only_that_save(repository, location, base, moment):
    with started(DOOMED, location, moment) as writer:
        acknowledged = int(writer.stdout.readline())
        assert writer.stdout.readline() == "stopped\n"
        writer.kill()
    assert [each.revision for each in repository.history(DRAFT)] == [acknowledged, base]
    assert text_of(repository, DRAFT) == FOUR_RULES.replace("E = 7", "E = 8")
    assert repository.search("padding") == []
    edit(repository, DRAFT, "E = 8", "E = 10")
    assert repository.load(DRAFT).run(start()).facts["E"] == 10


@pytest.mark.slow
def test_eight_writers_at_once_lose_no_save(repository, location, base):
    writers = [started(WRITER, location, f"writer{number}") for number in range(8)]
    for each in writers:
        each.stdout.readline()
    for each in writers:
        print(file=each.stdin, flush=True)
    acknowledged = [name for each in writers for name in each.communicate()[0].splitlines()]
    assert len(acknowledged) == 24
    names = [each.name for each in repository.open(DRAFT).section.rules]
    assert sorted(names) == sorted([*acknowledged, "R1", "R2", "R3", "R4"])
    assert sum(each.action == "merged" for each in repository.history(DRAFT)) >= 7


def test_eight_first_users_make_one_repository_and_eight_copies_get_eight_numbers(location):
    def work(number):
        with Repository(location) as repository:
            return str(repository.add(parsed(FOUR_RULES), as_next=True)[0].number)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(8))) == [f"1.{minor}" for minor in range(8)]
