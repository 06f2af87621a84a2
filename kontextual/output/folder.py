"""Write assets as Markdown files, laid out as their sources are."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from kontextual.model.asset import Asset
from kontextual.model.uri import as_folder, decode_path
from kontextual.output.markdown import to_markdown

LONGEST_NAME = 200  # Bytes; file systems allow 255.
DEEPEST = 32
_UNSAFE = re.compile(r"[\x00-\x1f\x7f/\\\ud800-\udfff]|^\.+$")


def write_markdown(assets: Iterable[Asset], roots: Sequence[str], output: str) -> int:
    """Each file is named as its source, with `.md` added. Gives how many were written."""
    os.makedirs(output, exist_ok=True)
    base = _common_folder(roots)
    count = 0
    for asset in assets:
        inside = asset.uri.startswith(base)
        path = asset.uri[len(base) :] if inside else asset.uri.partition("://")[2]
        wanted = [decode_path(name) for name in path.strip("/").split("/")]
        names = [_safe(name) for name in wanted[-DEEPEST:]]
        if names != wanted:  # Two names may have been mended to the same one.
            names[-1] += f"-{asset.asset_id[:8]}"
        _write(output, names[:-1], names[-1] + ".md", to_markdown(asset.document))
        count += 1
    return count


def _common_folder(roots: Sequence[str]) -> str:
    levels = zip(*(as_folder(root).split("/")[:-1] for root in roots), strict=False)
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    return "/".join(shared) + "/"


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name).encode()[:LONGEST_NAME].decode(errors="ignore") or "_"


def _write(output: str, folders: list[str], name: str, text: str) -> None:
    """Descend by descriptor and follow no link, so that nothing leads outside the output."""
    with contextlib.ExitStack() as opened:
        place = os.open(output, os.O_DIRECTORY)
        opened.callback(os.close, place)
        for folder in folders:
            folder += "_" * folder.rstrip("_").endswith(".md")  # Never the name of a file here.
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder, dir_fd=place)
            place = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=place)
            opened.callback(os.close, place)
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        with open(os.open(name, flags, 0o666, dir_fd=place), "w", encoding="utf-8") as file:
            file.write(text)
