"""XPS and OpenXPS, as Windows prints and saves them."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Xps:
    info = ExtractorInfo(
        name="xps",
        version="3",
        media_types=("application/vnd.ms-xpsdocument",),
        extensions=(".xps", ".oxps"),
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.xps.reader import read_xps

        return read_xps(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Xps]:
    return [Xps()]
