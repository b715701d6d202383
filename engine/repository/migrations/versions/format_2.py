"""Marks the saves that were made before a ruleset's text said its arithmetic and its time zone."""

from alembic import op
from sqlalchemy import Boolean, Column, true

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("rule_revisions", Column("is_format_1", Boolean, nullable=False, server_default=true()))
