"""Decrypt Word, Excel and PowerPoint files, old and new, with msoffcrypto-tool."""

import io
from typing import Any

import msoffcrypto
from msoffcrypto.exceptions import FileFormatError, InvalidKeyError

from kontextual import Source
from kontextual_plugins.extractors.locked import powerpoint
from kontextual_plugins.extractors.locked.excel_95 import Excel95File
from kontextual_plugins.extractors.locked.refusals import no_password, unknown_scheme
from kontextual_plugins.reading.faults import failing_as

# Excel and PowerPoint encrypt with these to protect against changes, and open without asking.
_DEFAULT_PASSWORDS = {
    "xls97": ["VelvetSweatshop"],
    "ooxml": ["VelvetSweatshop"],
    "ppt97": ["/01Hannes Ruescher/01"],
}


def decrypt(source: Source) -> bytes:
    with failing_as(unknown_scheme()):
        file = _open(source.read())
        passwords = [*_DEFAULT_PASSWORDS.get(file.format, ()), *source.passwords()]
        if not any(_opens(file, password) for password in passwords):
            raise no_password(len(source.passwords()))
        if file.format == "ppt97":
            return powerpoint.decrypt(file, source.read())
        file.decrypt(plain := io.BytesIO())
    return plain.getvalue()


def _open(data: bytes) -> Any:
    try:
        return msoffcrypto.OfficeFile(io.BytesIO(data))
    except FileFormatError:
        return Excel95File(data)


def _opens(file: Any, password: str) -> bool:
    try:
        if file.format == "ooxml":
            file.load_key(password, verify_password=True)
        else:
            file.load_key(password)
    except InvalidKeyError:
        return False
    return True
