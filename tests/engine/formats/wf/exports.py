"""Exports as Microsoft's engine sees them."""

import re
import zlib

from engine.formats.files import read_bytes
from engine.language.syntax.printer import Printer
from tests.engine.formats.samples import opened, saved


def as_wf_sees(original, **options):
    return opened(re.sub(r"<!--.*?-->", "", saved(original, **options), flags=re.DOTALL))


def export_text(original):
    (ruleset,) = as_wf_sees(original).rulesets
    clauses = (map(Printer(ruleset).text, each.clauses.values()) for each in ruleset.rules)
    return [" => ".join(filter(None, each)) for each in clauses]


def as_plain_wf(data):
    """An export without the notes that would bring the author's text back."""
    return read_bytes(re.sub(rb"<!--rule-composer (?!declarations).*?-->", b"", data, flags=re.DOTALL), "plain.rules")


def export_digest(data):
    return zlib.crc32(re.sub(rb"<!--.*?-->|\s", b"", data, flags=re.DOTALL))
