"""What is wrong with a vocabulary whatever ruleset uses it. Members and types are checked where a term is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from engine.language.cells import parse_test
from engine.model.documents import Vocabulary
from engine.model.errors import Diagnostic, Place
from engine.model.syntax import Unparsed


def own_faults(vocabulary: Vocabulary, file: str = "") -> Iterator[Diagnostic]:
    for unread in vocabulary.unread:
        yield Diagnostic("unread", unread.message, Place(file, unread.line))
    keys, names = Counter(each.key for each in vocabulary.terms), Counter(each.name for each in vocabulary.value_sets)
    for at, term in enumerate(vocabulary.terms):
        messages = [each.message for each in term.body.nodes if isinstance(each, Unparsed)]
        for message in messages + ["Another term has this wording."] * (keys[term.key] > 1):
            yield Diagnostic("term", message, Place(file, term.line, term=term.name), item=("term", at))
    for at, values in enumerate(vocabulary.value_sets):
        messages = [test.message] if isinstance(test := parse_test(values.test), Unparsed) else []
        for message in messages + ["Another range or set has this name."] * (names[values.name] > 1):
            yield Diagnostic("values", f"{values.name}: {message}", Place(file, values.line), item=("values", at))
