"""Write assets as Markdown files, laid out as their sources are."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, takewhile
from typing import TextIO

from kontextual import system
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
    written: set[tuple[int, int]] = set()
    for asset in assets:
        inside = asset.uri.startswith(base)
        path = asset.uri[len(base) :] if inside else asset.uri.partition("://")[2]
        wanted = [decode_path(name) for name in path.strip("/").split("/")]
        names = [_safe(name) for name in wanted[-DEEPEST:]]
        # A name that was mended carries its asset's id. So does one that is taken, as by a member
        # beside a real folder `z.zip!`, or where the file system ignores letter case.
        endings = chain([""] * (names == wanted), _ids(asset.asset_id))
        with _create(output, names[:-1], (f"{names[-1]}{e}.md" for e in endings), written) as file:
            file.write(to_markdown(asset.document))
    return len(written)


def _ids(asset_id: str) -> Iterator[str]:
    yield f"-{asset_id[:8]}"
    yield from (f"-{asset_id[:8]}-{number}" for number in count(2))


def _common_folder(roots: Sequence[str]) -> str:
    levels = zip(*(as_folder(root).split("/")[:-1] for root in roots), strict=False)
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    return "/".join(shared) + "/"


def _safe(name: str) -> str:
    name = _UNSAFE.sub("_", name).encode()[:LONGEST_NAME].decode(errors="ignore")
    return system.paths.allowed_name(name) or "_"


def _create(
    output: str, folders: list[str], names: Iterator[str], written: set[tuple[int, int]]
) -> TextIO:
    """Open the first name that is not a file which was `written`, by device and inode."""
    # A folder never has the name of a file here.
    folders = [folder + "_" * folder.rstrip("_").endswith(".md") for folder in folders]
    while True:
        descriptor = system.files.open_below(output, folders, next(names))
        status = os.fstat(descriptor)
        if (status.st_dev, status.st_ino) not in written:
            written.add((status.st_dev, status.st_ino))
            os.ftruncate(descriptor, 0)
            return open(descriptor, "w", encoding="utf-8", newline="\n")
        os.close(descriptor)
