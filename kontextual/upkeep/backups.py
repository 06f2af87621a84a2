"""A consistent copy of a live workspace, and a workspace from one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kontextual import system
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.drivers.sqlite import FILE, Sqlite
from kontextual.ledger.opening import connect
from kontextual.ledger.queries import feed
from kontextual.ledger.queries.integrity import verify
from kontextual.ledger.schema import migrate
from kontextual.model.diagnostic import valid
from kontextual.model.errors import KontextualError
from kontextual.model.upkeep import Backup

_HEADS = {"sqlite": b"SQLite format 3\0", "postgresql": b"PGDMP"}


def backup(db: Database, file: Path, replace: bool) -> Backup:
    """The file appears whole or not at all, and only its owner can read it."""
    if file.is_dir() or (db.folder and file.resolve().is_relative_to(db.folder)):
        message = f"{file} is a folder, or lies in the workspace."
        raise KontextualError("io.failed", message, "Name a file somewhere else.")
    if os.path.lexists(file) and not replace:
        raise KontextualError("backup.exists", f"{file} exists.", "Name another, or add --yes.")
    assets = db.count("current assets")
    with _scratch(file.parent) as folder:
        draft = folder / FILE
        draft.touch()
        system.files.make_private(draft)
        db.dump(draft)
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(file)
    system.files.sync_folder(file.parent)
    return Backup(valid(str(file.absolute())), valid(db.location), assets, file.stat().st_size)


def restore(file: Path, location: str, replace: bool) -> Backup:
    """What is there stays as it is until the backup has been verified."""
    with file.open("rb") as stream:
        head = stream.read(16)
    dialect = "postgresql" if "://" in location else "sqlite"
    if not head.startswith(_HEADS[dialect]):
        hint = "A folder's backup is restored to a folder, and a PostgreSQL one to PostgreSQL."
        message = f"{file} is no backup of this kind of workspace."
        raise KontextualError("backup.invalid", message, hint)
    assets, place = (_into_folder if dialect == "sqlite" else _into_postgres)(
        file, location, replace
    )
    return Backup(valid(str(file.absolute())), valid(place), assets, file.stat().st_size)


def _into_folder(file: Path, location: str, replace: bool) -> tuple[int, str]:
    target = Path(location).resolve()
    if (target / FILE).exists() and not replace:
        raise _occupied(str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(target if target.is_dir() else target.parent) as folder:
        shutil.copyfile(file, folder / FILE)
        system.files.make_private(folder / FILE)
        with closing(Sqlite(str(folder))) as draft:
            assets = _opened(draft, file).count("current assets")
        with closing(Sqlite(str(target))) as db:
            shutil.rmtree(target / "index", ignore_errors=True)  # It is rebuilt from the ledger.
            db.overwrite_with(folder / FILE)
    return assets, str(target)


def _into_postgres(file: Path, location: str, replace: bool) -> tuple[int, str]:
    with closing(connect(location)) as db:
        if db.has_table("workspace") and not replace:
            raise _occupied(db.location)
        with db.replaced_by(file):  # type: ignore[attr-defined]
            _opened(db, file)
        return db.count("current assets"), db.location


def _opened(db: Database, file: Path) -> Database:
    """Upgrade and verify it, and begin a new history."""
    try:
        migrate(db, create=False)
        faults = [found.message for found in verify(db) if found.code != "workspace.unscrubbed"]
    except KontextualError as error:
        if error.diagnostic.code not in ("workspace.damaged", "workspace.not_found"):
            raise
        faults = ["It holds no whole ledger."]
    if faults:
        message = f"The backup {file} is damaged. {faults[0]}"
        raise KontextualError("backup.invalid", message, "Nothing was changed. Try an older one.")
    with db.write():
        feed.begin_anew(db)
    return db


def _occupied(location: str) -> KontextualError:
    hint = "Restore to another --workspace, or stop all that uses this one and add --yes."
    return KontextualError("workspace.exists", f"There is a workspace at {location}.", hint)


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".kontextual-draft-", dir=beside) as folder:
        yield Path(folder)
