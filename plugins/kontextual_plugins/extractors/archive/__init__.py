"""Zip and tar archives, and single compressed files. Their members become child assets."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Zip:
    info = ExtractorInfo(
        name="zip",
        version="1",
        media_types=("application/zip",),
        extensions=(".zip",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.archive.zips import read_zip

        return read_zip(source, self.info)


class Tar:
    info = ExtractorInfo(
        name="tar",
        version="1",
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


@hookimpl
def kontextual_extractors() -> list[Zip | Tar]:
    return [Zip(), Tar()]
