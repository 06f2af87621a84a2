"""Word and PowerPoint files from before 2007, and Rich Text Format."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl


class Doc:
    info = ExtractorInfo(
        name="doc",
        version="6",
        media_types=("application/msword",),
        # A template comes by its media type: to claim `.dot` would be to claim Graphviz files.
        extensions=(".doc",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.legacy.doc.document import read_doc

        return read_doc(DocumentBuilder(source, self.info))


class Ppt:
    info = ExtractorInfo(
        name="ppt",
        version="6",
        media_types=("application/vnd.ms-powerpoint",),
        # A template comes by its media type: to claim `.pot` would be to claim gettext files.
        extensions=(".ppt", ".pps"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.legacy.ppt.reader import read_ppt

        return read_ppt(DocumentBuilder(source, self.info))


class Rtf:
    info = ExtractorInfo(
        name="rtf",
        version="5",
        media_types=("application/rtf", "text/rtf"),
        extensions=(".rtf",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.reading.rtf.reader import read_rtf

        return read_rtf(DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Doc | Ppt | Rtf]:
    return [Doc(), Ppt(), Rtf()]
