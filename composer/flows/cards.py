"""What each action's card says: what it does, what is wrong with it, or how it fared in the run."""

from __future__ import annotations

from dataclasses import replace

from composer.document.flow_document import Keys
from composer.document.flow_kinds import LOOKS
from composer.document.flow_outline import TRIGGER
from composer.document.flow_wording import FAULT_SIGNS, STATUS_LOOKS, action_words, title_of
from composer.flows.shapes import Card
from composer.state.flows import Session, telling_record
from engine.flows.definition.model import CONNECTOR, FlowAction, FlowStatus
from engine.flows.running.records import ActionRecord
from engine.model.words import counted


def cards_of(session: Session) -> dict[Keys, Card]:
    """What each action's card says: what it does, what is wrong with it, or how it fared in the run."""
    return {path: _card(session, action) for path, action in session.outline.actions.items()}


def _card(session: Session, action: FlowAction) -> Card:
    kind, faults, note = LOOKS[action.kind], session.outline.faults_of(action), action_words(action)
    tip = [action.name, note, str(action.settings.get("description", "")), *(each.message for each in faults)]
    title = title_of(action.name)
    if action.path in session.folded and action.groups:
        title = f"▸ {title}"
        note = f"{counted(sum(1 for group in action.groups for _ in group.walk()), 'action')} inside"
    card = Card(action.path, title, note, tip="\n".join(filter(None, tip)), sign=kind.sign, sign_tone=kind.tone)
    if faults and faults[0].severity == "error":
        note = f"{FAULT_SIGNS['error']} {faults[0].message}"
        return replace(card, note=note, note_tone="error", outline="error", is_dashed=True)
    records = session.run.of(action.name) if session.run and action.kind != TRIGGER else []
    if record := telling_record(records):
        look = STATUS_LOOKS[record.status]
        card = replace(card, note=_outcome_words(record, records), note_tone=look.tone, fill=look.fill)
        if record.status is FlowStatus.SKIPPED:
            return replace(card, tone="muted", sign_tone="faint", is_dashed=True)
        return replace(card, outline=look.tone)
    if action.kind == CONNECTOR and faults and action.saved_answers is None:
        return replace(card, note=f"{FAULT_SIGNS['warning']} Needs an answer", note_tone="warning")
    return card


def _outcome_words(record: ActionRecord, records: list[ActionRecord]) -> str:
    look = STATUS_LOOKS[record.status]
    if len(records) > 1:
        alike = sum(each.status is record.status for each in records)
        return (
            f"{look} in {alike:,} of {len(records):,}"
            if alike < len(records)
            else f"{look} \N{MULTIPLICATION SIGN}{alike:,}"
        )
    return f"{look}, {len(record.attempts):,} tries" if len(record.attempts) > 1 else str(look)
