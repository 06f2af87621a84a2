"""Web pages and EPUB books."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Html:
    info = ExtractorInfo(
        name="html",
        version="3",
        media_types=("text/html", "application/xhtml+xml"),
        extensions=(".html", ".htm", ".shtml", ".xhtml"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.reading.html.page import read_page

        return read_page(source, self.info)


class Epub:
    info = ExtractorInfo(
        name="epub",
        version="3",
        media_types=("application/epub+zip",),
        extensions=(".epub",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.web.epub import read_book

        return read_book(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Html | Epub]:
    return [Html(), Epub()]
