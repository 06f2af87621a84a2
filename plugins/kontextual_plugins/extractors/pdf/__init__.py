"""PDF. PDFium places the glyphs and lines on each page, and pypdf reads the file's own facts."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Pdf:
    info = ExtractorInfo(
        name="pdf",
        version="3",
        media_types=("application/pdf",),
        extensions=(".pdf",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.pdf.reader import read

        return read(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Pdf]:
    return [Pdf()]
