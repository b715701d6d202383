"""Adds reviews, the policy, and deployments at a moment. On PostgreSQL, triggers hold every client to them."""

from pathlib import Path

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "rule_policies",
        Column("id", Integer, primary_key=True),
        Column("approvals", Integer, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("author", "time", "why")),
    )
    for table in ("rule_remarks", "rule_verdicts"):
        op.create_table(
            table,
            _event(),
            Column("name", Text, nullable=False),
            Column("revision", Integer, ForeignKey("rule_revisions.id"), nullable=False),
            Column("vocabularies", Text),
            Column("rule", Text, nullable=False),
            Column("row", Integer),
        )
    op.create_table("rule_deployments", _event(), Column("moment", Text), Column("by_number", Boolean, nullable=False))
    op.execute(
        "INSERT INTO rule_deployments (event, by_number) "
        "SELECT id, true FROM rule_events WHERE action IN ('deployed', 'undeployed')"
    )
    op.execute("UPDATE rule_versions SET state = 'published' WHERE state = 'deployed'")
    op.drop_column("rule_entries", "deployed")
    op.create_index("ix_rule_events_version", "rule_events", ["version"])
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        schema = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
        script = Path(__file__).with_suffix(".sql").read_text("utf-8").replace("{schema}", schema)
        connection.exec_driver_sql(script, execution_options={"no_parameters": True})


def _event() -> Column[int]:
    return Column("event", Integer, ForeignKey("rule_events.id"), primary_key=True)
