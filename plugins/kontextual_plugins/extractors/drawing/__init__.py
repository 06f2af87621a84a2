"""Visio drawings from 2013 on."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl
from kontextual_plugins.reading.extras import formats_extra


class Vsdx:
    info = ExtractorInfo(
        name="vsdx",
        version="2",
        media_types=("application/vnd.ms-visio.drawing",),
        extensions=(".vsdx", ".vsdm", ".vstx"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        with formats_extra("a Visio drawing"):
            from kontextual_plugins.extractors.drawing.visio import read_vsdx

        return read_vsdx(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Vsdx]:
    return [Vsdx()]
