"""A folder with one complete file for each publication. The file is its own receipt."""

import contextlib
import hashlib
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from kontextual import Change, Publication, Receipt, Sender, SinkInfo

# The sequence, and the publication's id. That of a file from 0.1.0 has no sender's mark.
_NAME = re.compile(r"(\d{12,})-(.+)\.jsonl")
_UNMARKED = re.compile(r"[0-9a-f]{16}")


class JsonLines:
    info = SinkInfo(
        name="jsonl",
        version="1",
        required=("path",),
        atomic_receipt=True,
        visible_receipts=True,
        retention_days=math.inf,
    )

    def check(self, settings: Mapping[str, Any]) -> None:
        if not isinstance(settings["path"], str) or "://" in settings["path"]:
            raise ValueError("the sink's `path` must be a local folder")

    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        if receipt := self.reconcile(publication, settings):
            return receipt
        path = _path(publication, settings)
        draft = _drafts(path) / f"{os.urandom(4).hex()}.part"
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.writelines(publication.lines())
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
        finally:
            _discard(path, [draft])
        _sync(path.parent)
        return Receipt(publication.id, publication.sha256, path.name)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        """Drafts go first, so that no earlier attempt can still turn into the file."""
        path = _path(publication, settings)
        _discard(path, _drafts(path).glob("*.part"))
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            _sync(path.parent)
            return Receipt(
                publication.id, hashlib.file_digest(file, "sha256").hexdigest(), path.name
            )
        return None

    def last_sequence(self, sender: Sender, settings: Mapping[str, Any]) -> int:
        """It is asked before each batch, so only the newest of the names is parsed."""
        ending = f"{sender.mark}.jsonl"
        own = sorted(name for name in _names(settings) if name.endswith(ending))
        return next((int(name[1]) for name in map(_NAME.fullmatch, reversed(own)) if name), 0)

    def holdings(self, sender: Sender, settings: Mapping[str, Any]) -> dict[str, str]:
        """What a reader holds who has read the files in order. None of them is ever removed."""
        held: dict[str, str] = {}
        for name in filter(None, map(_NAME.fullmatch, sorted(_names(settings)))):
            if name[2].endswith(sender.mark) or _UNMARKED.fullmatch(name[2]):
                with Path(settings["path"], name[0]).open("rb") as file:
                    for change in map(msgspec.json.Decoder(Change).decode, file):
                        held[change.asset_id] = change.uri
                        if change.op == "delete":
                            del held[change.asset_id]
        return held


def _names(settings: Mapping[str, Any]) -> list[str]:
    try:
        return os.listdir(settings["path"])
    except FileNotFoundError:
        return []


def _path(publication: Publication, settings: Mapping[str, Any]) -> Path:
    return Path(settings["path"], f"{publication.sequence:012d}-{publication.id}.jsonl")


def _drafts(path: Path) -> Path:
    """A publication's drafts have a folder, so that to find them does not list all the files."""
    return path.with_name(f".{path.stem}.drafts")


def _discard(path: Path, drafts: Iterable[Path]) -> None:
    for draft in drafts:
        draft.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # There is none, or another attempt is writing in it.
        _drafts(path).rmdir()


def _sync(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and has a journal for the names in it.
        return
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
