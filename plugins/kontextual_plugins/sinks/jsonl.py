"""A folder with one complete file for each publication. The file is its own receipt."""

import contextlib
import hashlib
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kontextual import Publication, Receipt, SinkInfo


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
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.stem}.{os.urandom(4).hex()}.part")
        try:
            with draft.open("xb") as file:
                file.writelines(publication.lines())
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
        _sync(path.parent)
        return Receipt(publication.id, publication.sha256, path.name)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        """Drafts go first, so that no earlier attempt can still turn into the file."""
        path = _path(publication, settings)
        for draft in path.parent.glob(f".{path.stem}.*.part"):
            draft.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            _sync(path.parent)
            return Receipt(
                publication.id, hashlib.file_digest(file, "sha256").hexdigest(), path.name
            )
        return None


def _path(publication: Publication, settings: Mapping[str, Any]) -> Path:
    return Path(settings["path"], f"{publication.sequence:012d}-{publication.id}.jsonl")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
