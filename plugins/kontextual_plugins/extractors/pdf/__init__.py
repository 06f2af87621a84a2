"""PDF. PDFium places the glyphs and lines on each page, and pypdf reads the file's own facts."""

from contextlib import closing

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Pdf:
    info = ExtractorInfo(
        name="pdf",
        version="7",
        media_types=("application/pdf",),
        extensions=(".pdf",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.pdf.reader import read

        return read(source, self.info)

    def picture(self, source: Source, page: int) -> bytes:
        """A page as a PNG, the way up that the boxes of locators have it."""
        from kontextual_plugins.extractors.pdf.file import File

        with closing(File(source.read(), source)) as file:
            return file.png(page)


@hookimpl
def kontextual_extractors() -> list[Pdf]:
    return [Pdf()]
