"""The motor example gives its 300 premiums, as it stands and as a `.rules` export."""

import zlib
from decimal import Decimal

import openpyxl
import pytest

import engine
from engine.facts.files import read_records
from engine.formats.saving import document_bytes
from tests.engine.formats.wf.exports import as_plain_wf, export_digest
from tests.support import PROJECT

MOTOR = PROJECT.parent / "shared" / "examples" / "motor"
# Recorded from Microsoft's engine on Mono, which gave all 300 premiums: the export that it ran, and its 300 agendas.
EXPORT_IN_WF, AGENDAS_IN_WF = 4262144553, 4250125423

pytestmark = [pytest.mark.skipif(not MOTOR.is_dir(), reason="needs the shared examples"), pytest.mark.slow]


def quotes(rules):
    """Each quote's facts, with the premium that is expected."""
    rows = [*openpyxl.load_workbook(MOTOR / "quotes.xlsx").active.values][4:]
    records = read_records(str(MOTOR / "quotes.xlsx"), rules.root)
    return [(each.facts(rules.root), Decimal(str(row[-1] or 0))) for each, row in zip(records, rows, strict=True)]


def agendas_digest(agendas):
    return zlib.crc32(ascii([[(name, result) for name, result in each] for each in agendas]).encode())


def agendas_of_right_premiums(document):
    rules = engine.load(document)
    cases = quotes(rules)
    results = [rules.run(facts, trace=True) for facts, _ in cases]
    assert len(results) == 300
    assert [each.facts["Premium"] for each in results] == [premium for _, premium in cases]
    return [each.evaluations for each in results]


def test_the_rules_give_every_premium():
    agendas_of_right_premiums(engine.read_document(MOTOR / "motor.ruleset"))


def test_the_checks_find_nothing():
    checked = engine.load(engine.read_document(MOTOR / "motor.ruleset")).checked
    assert not checked.diagnostics
    assert not engine.find_faults(checked).findings


def test_the_export_gives_every_premium_with_the_agenda_that_it_had_in_wf():
    export = document_bytes(engine.read_document(MOTOR / "motor.ruleset"), ".rules")
    assert agendas_digest(agendas_of_right_premiums(as_plain_wf(export))) == AGENDAS_IN_WF
    assert export_digest(export) == EXPORT_IN_WF
