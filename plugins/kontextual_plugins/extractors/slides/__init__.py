"""PowerPoint presentations, shows and templates, in Transitional or Strict OOXML."""

from kontextual import DocumentBuilder, ExtractorInfo, NormalizedDocument, Source, hookimpl


class Pptx:
    info = ExtractorInfo(
        name="pptx",
        version="2",
        media_types=(
            "application/vnd.openxmlformats-officedocument.presentationml.presentation",
            "application/vnd.openxmlformats-officedocument.presentationml.slideshow",
            "application/vnd.openxmlformats-officedocument.presentationml.template",
            "application/vnd.ms-powerpoint.presentation.macroenabled.12",
            "application/vnd.ms-powerpoint.slideshow.macroenabled.12",
            "application/vnd.ms-powerpoint.template.macroenabled.12",
        ),
        extensions=(".pptx", ".ppsx", ".potx", ".pptm", ".ppsm", ".potm"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.slides.reader import read_presentation

        return read_presentation(DocumentBuilder(source, self.info))


@hookimpl
def kontextual_extractors() -> list[Pptx]:
    return [Pptx()]
