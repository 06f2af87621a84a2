"""Which links a listing of a local folder follows."""

import errno
import os

from kontextual import Diagnostic, Scan


class Links:
    """Those of one listing. `base` is its root, with a separator at the end."""

    def __init__(self, scan: Scan, base: str) -> None:
        self._scan = scan
        self._base = base
        self._followed: set[str] = set()

    def refusal(self, target: str, is_folder: bool) -> Diagnostic | None:
        """Why a link with this real path is skipped. None means that it is followed."""
        inside = os.path.join(target, "").startswith(self._base)
        reason = self._reason(target, inside, is_folder)
        hint = None if inside else "--follow-symlinks follows links that leave the root."
        return Diagnostic("source.link_skipped", reason, hint, "info") if reason else None

    def _reason(self, target: str, inside: bool, is_folder: bool) -> str | None:
        if _is_missing(target):
            return "It is a link that leads nowhere."
        if not inside and not self._scan.follow_symlinks:
            return "It is a link that leaves the root."
        if inside and not is_folder:
            names = target[len(self._base) :].split(os.sep)
            folders = ("/".join(names[:depth]) for depth in range(1, len(names)))
            hidden = any(self._scan.ignored(folder, True) for folder in folders)
            return "It is a link into an ignored folder." if hidden else None
        if is_folder:
            folder = os.path.join(target, "")
            if folder.startswith((self._base, *self._followed)) or self._base.startswith(folder):
                return "It is a link to a folder that is listed under another name."
            self._followed.add(folder)
        return None


def _is_missing(path: str) -> bool:
    """What is closed to us, or on a mount that fails, may well be there, and is no deletion."""
    try:
        os.stat(path)
    except OSError as error:
        return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
    return False
