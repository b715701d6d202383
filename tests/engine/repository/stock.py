"""Rules to keep in a repository, and short ways to put them there."""

from engine.formats.files import read_bytes

# The four-rule example of Microsoft's introduction to WF rules.
FOUR_RULES = """\
format 1

ruleset "Example"

fact this
    A: int
    B: int
    C: int
    D: int
    E: int

rule "R4"
    priority 4
    if A == 15
    then B = 5

rule "R3"
    priority 3
    if C == 5
    then B = 10

rule "R2"
    priority 2
    if D == 2
    then A = 15

rule "R1"
    priority 1
    if B == 5
    then E = 7
"""


def start():
    return {"A": 0, "B": 0, "C": 5, "D": 2, "E": 0}


def parsed(text, name="test.ruleset"):
    return read_bytes(text.encode(), name)


def text_of(repository, target, revision=None):
    return repository.open(target, revision).file_bytes(".ruleset").decode()


def edit(repository, target, old, new, *, base=None, why=""):
    """Saves the text of `base`, or else the current one, with one change."""
    text = text_of(repository, target, base)
    assert old in text
    base = base or repository.version(target).revision
    return repository.save(target, parsed(text.replace(old, new)), base=base, why=why)


def release(repository, *targets):
    for target in targets:
        repository.publish(target)
        repository.deploy(target)


FACT = "    mode inference\nfact O\n    X: int = 0\n"
SCENARIO = 'scenario "s"\n    given {"O": {}}\n    expect O.X == 1\n'


def callee(value):
    return parsed(f'ruleset "Sub"\n{FACT}rule "r"\n    if true\n    then O.X = {value}\n')


def caller(name, runs, scenario=SCENARIO):
    return parsed(f'ruleset "{name}"\n{FACT}rule "r"\n    if O.X == 0\n    then Run("{runs}", O)\n{scenario}')


def published(repository, document):
    (version,) = repository.add(document, as_next=True)
    return repository.publish(version.address)
