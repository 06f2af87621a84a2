"""Zip, tar, 7z and RAR archives, and single compressed files. Their members become child assets."""

from typing import TYPE_CHECKING, BinaryIO

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl
from kontextual_plugins.reading.extras import formats_extra

if TYPE_CHECKING:
    from kontextual_plugins.extractors.archive.tars import LargeTar
    from kontextual_plugins.extractors.archive.zips import LargeZip


class Zip:
    info = ExtractorInfo(
        name="zip",
        version="2",
        media_types=("application/zip",),
        extensions=(".zip",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.archive.zips import read_zip

        return read_zip(source, self.info)

    def open_container(self, source: Source, stream: BinaryIO) -> "LargeZip | None":
        from kontextual_plugins.extractors.archive.zips import open_large

        return open_large(source, stream, self.info)


class Tar:
    info = ExtractorInfo(
        name="tar",
        version="2",
        media_types=(
            "application/x-tar",
            "application/gzip",
            "application/x-bzip2",
            "application/x-xz",
        ),
        extensions=(".tar", ".gz", ".tgz", ".bz2", ".tbz", ".tbz2", ".xz", ".txz"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.archive.tars import read_tar

        return read_tar(source, self.info)

    def open_container(self, source: Source, stream: BinaryIO) -> "LargeTar | None":
        from kontextual_plugins.extractors.archive.tars import open_large

        return open_large(source, stream, self.info)


class SevenZip:
    info = ExtractorInfo(
        name="7z",
        version="1",
        media_types=("application/x-7z-compressed",),
        extensions=(".7z",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        with formats_extra("a 7z archive"):
            from kontextual_plugins.extractors.archive.seven_zip import read_7z

        return read_7z(source, self.info)


class Rar:
    info = ExtractorInfo(
        name="rar",
        version="1",
        media_types=("application/vnd.rar",),
        extensions=(".rar",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        with formats_extra("a RAR archive"):
            from kontextual_plugins.extractors.archive.rar import read_rar

        return read_rar(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Zip | Tar | SevenZip | Rar]:
    return [Zip(), Tar(), SevenZip(), Rar()]
