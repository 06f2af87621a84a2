"""CSV and TSV files."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Delimited:
    info = ExtractorInfo(
        name="csv",
        version="7",
        media_types=("text/csv", "text/tab-separated-values"),
        extensions=(".csv", ".tsv", ".tab"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.delimited.document import read_delimited

        return read_delimited(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Delimited]:
    return [Delimited()]
