"""Word documents and templates, in Transitional or Strict OOXML."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl


class Docx:
    info = ExtractorInfo(
        name="docx",
        version="3",
        media_types=(
            "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
            "application/vnd.openxmlformats-officedocument.wordprocessingml.template",
            "application/vnd.ms-word.document.macroenabled.12",
            "application/vnd.ms-word.template.macroenabled.12",
        ),
        extensions=(".docx", ".dotx", ".docm", ".dotm"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.word.reader import read_document

        return read_document(DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Docx]:
    return [Docx()]
