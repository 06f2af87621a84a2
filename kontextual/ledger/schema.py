"""Bring a ledger's schema up to date."""

import os
from collections.abc import Sequence
from importlib import import_module

from kontextual.ledger.drivers.database import Database, workspace_missing
from kontextual.model.errors import KontextualError

# Modules of `migrations`, each with a function `apply(db)`. They are imported only when needed.
MIGRATIONS = ["m1_first", "m2_constraints", "m3_index", "m4_tokens", "m5_tallies"]


def migrate(db: Database, create: bool = True, migrations: Sequence[str] = MIGRATIONS) -> None:
    """All in one transaction. A newer schema is refused untouched."""
    found = version(db, len(migrations))
    if found == len(migrations):
        return
    if not found and not create:
        raise workspace_missing(db.location)
    with db.write():
        found = version(db, len(migrations))
        db.prepare(is_new=not found)
        for name in migrations[found:]:
            import_module(f"kontextual.ledger.migrations.{name}").apply(db)
        if not found:
            db.insert("workspace", [(os.urandom(16).hex(), 0)])
        db.query("UPDATE workspace SET schema_version = ?", len(migrations))


def workspace_id(db: Database) -> str:
    return str(db.value("SELECT id FROM workspace"))


def version(db: Database, newest: int = len(MIGRATIONS)) -> int:
    found: int = (
        db.value("SELECT schema_version FROM workspace") if db.has_table("workspace") else 0
    )
    if found > newest:
        raise KontextualError(
            "workspace.too_new",
            f"The workspace {db.location} was written by a newer release of kontextual "
            f"(schema {found}; this release knows up to {newest}).",
            "Upgrade kontextual. The workspace was not changed.",
        )
    return found
