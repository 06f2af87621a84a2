"""Notebooks: Jupyter's, and the sections of OneNote."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl
from kontextual_plugins.reading.extras import formats_extra


class Jupyter:
    info = ExtractorInfo(
        name="ipynb",
        version="3",
        media_types=("application/x-ipynb+json",),
        extensions=(".ipynb",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.notebook.jupyter import read_notebook

        return read_notebook(source, self.info)


class OneNote:
    info = ExtractorInfo(
        name="onenote",
        version="2",
        media_types=("application/onenote",),
        extensions=(".one",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        with formats_extra("a OneNote section"):
            from kontextual_plugins.extractors.notebook.onenote import read_section

        return read_section(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Jupyter | OneNote]:
    return [Jupyter(), OneNote()]
