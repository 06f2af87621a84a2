"""Take a file from a request, and keep it where no name of the sender's can lead astray."""

import filecmp
import os
import re
import secrets
import shutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date
from itertools import count
from pathlib import Path
from typing import BinaryIO

from starlette.datastructures import UploadFile
from starlette.requests import Request

from kontextual import system
from kontextual.server.errors import INVALID, Refusal

FRAMING = 16_384  # Bytes that a form may hold beside its file.
LONGEST_STEM, LONGEST_SUFFIX = 180, 24  # Bytes. File systems take 255 for a name.
DRAFT = ".draft-"  # So begins the name of a file that is not yet whole.
_UNSAFE = re.compile('[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff<>:"|?*]')
_naming = threading.Lock()


@asynccontextmanager
async def received(request: Request, max_size: int) -> AsyncIterator[tuple[str, BinaryIO]]:
    """The form's file, under a safe name. Reading stops as soon as it is seen to be too large."""
    message = f"The file is larger than {max_size:,} bytes."
    too_large = Refusal(413, "source.too_large", message, "Split it, or raise --max-size.")
    request.state.largest_body = max_size + FRAMING
    try:
        form = await request.form(max_files=1, max_fields=10, max_part_size=FRAMING)
    except Refusal:
        raise too_large from None
    except OSError as error:
        raise _not_kept(error) from error
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            message = "The request holds no file."
            raise Refusal(400, INVALID, message, "Send it as multipart, in the field `file`.")
        if (file.size or 0) > max_size:
            raise too_large
        yield safe_name(file.filename or ""), file.file
    finally:
        await form.close()


def safe_name(given: str) -> str:
    """Its last part, not hidden, and no longer than a file system takes. The extension stays."""
    name = _UNSAFE.sub("_", re.split(r"[/\\]", given)[-1]).strip(". ") or "upload"
    name = system.paths.allowed_name(name)
    stem, suffix = os.path.splitext(name)
    if len(suffix.encode()) > LONGEST_SUFFIX:
        stem, suffix = name, ""
    return stem.encode()[:LONGEST_STEM].decode(errors="ignore") + suffix


def keep(folder: Path, name: str, content: BinaryIO) -> Path:
    """Durably, in a folder for the day. Nothing is overwritten, and a repeat is kept once."""
    day, draft = folder / date.today().isoformat(), folder / (DRAFT + secrets.token_hex(8))
    try:
        system.files.make_private_folder(folder)  # Its rights say who may read uploads.
        day.mkdir(exist_ok=True)
        try:
            with draft.open("xb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            with _naming:
                path = _place_for(draft, day / name)
                if not path.exists():
                    draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
        for changed in (day, folder, folder.parent):
            system.files.sync_folder(changed)
    except OSError as error:
        raise _not_kept(error) from error
    return path


def drop_drafts(folder: Path) -> None:
    """Those that a killed server has left."""
    for draft in folder.glob(DRAFT + "*"):
        draft.unlink(missing_ok=True)


def _place_for(draft: Path, wanted: Path) -> Path:
    numbered = (wanted.with_stem(f"{wanted.stem} ({n})") if n > 1 else wanted for n in count(1))
    return next(p for p in numbered if not p.exists() or filecmp.cmp(p, draft, shallow=False))


def _not_kept(error: OSError) -> Refusal:
    message = f"The upload could not be written: {error.strerror}."
    return Refusal(507, "io.failed", message, "Free some space, or choose another --uploads.")
