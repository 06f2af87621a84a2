r"""Drives, shares and names. Windows has many spellings for one path, and we keep one.

That one has a capital drive letter, or a server and share in small letters, and then each name as
the disk has it. It lacks the `\\?\` that lifts the limit of 260 characters.
"""

import os
import re
import sys
from contextlib import suppress

assert sys.platform == "win32"

import pywintypes
import win32file

IGNORES_CASE = True
_VERBATIM, _VERBATIM_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
_PREFIX = re.compile(r"\\\\[?.]\\(?:(?P<share>UNC\\)|(?=[a-z]:))", re.IGNORECASE)
_DRIVE_IN_URI = re.compile(r"(?:localhost)?/?([a-z]:)(?:/|$)", re.IGNORECASE)
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))")
_FORBIDDEN = re.compile(r'[<>:"|?*]|[. ]$')


def name_to_bytes(name: str) -> bytes:
    """A name from elsewhere may not be UTF-8, and one from here may hold half a surrogate pair."""
    try:
        return name.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return name.encode(errors="surrogatepass")


def name_from_bytes(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape")


def allowed_name(name: str) -> str:
    """The name without what Windows forbids in it, or takes for a device such as `NUL`."""
    name = _FORBIDDEN.sub("_", name)
    return f"{device[0]}_{name[device.end() :]}" if (device := _DEVICE.match(name)) else name


def absolute(path: str) -> str:
    """Nothing is asked of the disk."""
    is_verbatim = path.startswith(_VERBATIM)  # So a name may end in a dot, or be `aux.txt`.
    return _tidy(os.path.normpath(path) if is_verbatim else os.path.abspath(path))


def unlimited(path: str) -> str:
    """An absolute path in the form that may be of any length, and hold any name."""
    path = os.path.normpath(path)
    if path.startswith("\\\\"):
        return path if path.startswith(_VERBATIM) else _VERBATIM_SHARE + path[2:]
    return _VERBATIM + path if os.path.splitdrive(path)[0] else path


def resolved(folder: str, name: str) -> str:
    """The path of a name in a folder, with no link or mapped drive on the way to that folder."""
    try:
        folder = _tidy(os.path.realpath(unlimited(folder)))
    except OSError:  # Some file systems cannot tell, such as those of virtual drives.
        above, last = os.path.split(folder)
        folder = resolved(above, last) if last else _tidy(folder)
    return _find(folder, name) if name else folder


def as_spelled(path: str) -> str:
    """The path as a listing would give it. Links on the way keep their names."""
    drive, rest = os.path.splitdrive(path)
    place = resolved(drive + "\\", "")
    for name in filter(None, rest.split("\\")):
        place = _find(place, name)
    return place


def split_for_uri(path: str) -> tuple[str, str]:
    """A drive as it follows `file://`, and the rest with slashes, which is yet to be encoded."""
    path = _tidy(path).replace("\\", "/").rstrip("/")
    return ("/" + path[:2], path[2:]) if path[1:2] == ":" else ("", path.removeprefix("//"))


def path_from_uri(text: str) -> str:
    """The path for what follows `file://`, once that is decoded."""
    if drive := _DRIVE_IN_URI.match(text):
        text = f"{drive[1]}/{text[drive.end() :]}"
    elif not text.startswith("/"):
        text = "//" + text
    return text.replace("/", "\\")


def _tidy(path: str) -> str:
    if prefix := _PREFIX.match(path):
        path = ("\\\\" if prefix["share"] else "") + path[prefix.end() :]
    drive, rest = os.path.splitdrive(path)
    return (drive.lower() if drive.startswith("\\") else drive.upper()) + (rest or "\\")


def _find(folder: str, name: str) -> str:
    """Its folder's entry has the letter case, and the long form of a name such as `BUDGET~1`."""
    if not any(wildcard in name for wildcard in '*?<>"'):
        with suppress(pywintypes.error, ValueError):
            for entry in win32file.FindFilesW(unlimited(os.path.join(folder, name))):
                name = entry[8]
    return os.path.join(folder, name)
