"""Which paths a scan leaves out, and by which rule."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kontextual.model.errors import KontextualError
from kontextual.model.options import Options
from kontextual.model.uri import as_folder, decode_path

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_TEMPORARY = ("~", ".tmp", ".temp", ".swp", ".swo", ".part", ".partial", ".crdownload", ".download")
_SYSTEM = {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "lost+found"}
_IN_MAIL_FOLDER = re.compile(r"(?:^|/)\.[^/]+/(?:cur|new)/\d{9,}\.[^/]+$")


class IgnoreRules:
    """The default ignores, and the user's patterns: gitignore syntax, in any letter case."""

    def __init__(self, root: str, options: Options, own: Sequence[str] = ()) -> None:
        """`own` holds the URIs of folders that kontextual writes, such as the workspace."""
        self._prefix = as_folder(root)
        self._options = options
        self._include = _compile(options.include)
        self._exclude = _compile(options.exclude)
        self._own = {self._relative(uri) for uri in own}

    def of_entry(self, path: str, is_folder: bool) -> str | None:
        """The rule that hides this path, given that none hides the folder it lies in."""
        if is_folder and path in self._own:
            return "the rule for kontextual's own folders"
        path = path.lower() if path.isascii() else _folded(path)
        if self._options.default_ignores:
            name = path.rpartition("/")[2]
            first = name[:1]
            if first == ".":
                return "the default rule for hidden files (.*)"
            if first == "~" and name[1:2] == "$":
                return "the default rule for Office lock files (~$*)"
            if not is_folder and (name.endswith(_TEMPORARY) or first == "#" == name[-1]):
                return "the default rule for temporary files"
            if name in _SYSTEM:
                return "the default rule for system files"
        if self._exclude:
            result = self._exclude.check_file(path + "/" if is_folder else path)
            if result.include and result.index is not None:
                return f"--exclude {self._options.exclude[result.index]}"
        if self._include and not is_folder and not self._include.match_file(path):
            return f"--include {', '.join(self._options.include)}, which it does not match"
        return None

    def of_uri(self, uri: str, is_folder: bool = False) -> str | None:
        """The rule that hides this URI or any folder between it and the root."""
        relative = self._relative(uri) or ""
        names = relative.split("/")
        # Maildir++ begins the names of its folders with a dot, and they are not meant as hidden.
        mail_folder = len(names) - 2 if _IN_MAIL_FOLDER.search(relative) else 0
        for depth in range(1, len(names) + 1 if names[0] else 0):
            if depth == mail_folder:
                continue
            if rule := self.of_entry("/".join(names[:depth]), is_folder or depth < len(names)):
                return rule
        return None

    def _relative(self, uri: str) -> str | None:
        return decode_path(uri[len(self._prefix) :]) if uri.startswith(self._prefix) else None


def _folded(text: str) -> str:
    """Without letter case, and with each accent joined to its letter, however it was stored."""
    return unicodedata.normalize("NFC", text).lower()


def _compile(patterns: Sequence[str]) -> "GitIgnoreSpec | None":
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(_folded(p).removeprefix("./") or "#" for p in patterns)
    except ValueError as error:
        hint = "Patterns are written as in .gitignore."
        raise KontextualError("config.invalid", f"Wrong pattern: {error}.", hint) from error
