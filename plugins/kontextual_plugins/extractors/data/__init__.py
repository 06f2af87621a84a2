"""JSON, JSON Lines and XML."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Json:
    info = ExtractorInfo(
        name="json",
        version="3",
        media_types=("application/json", "application/jsonl"),
        extensions=(".json", ".geojson", ".jsonl", ".ndjson"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.data.json_values import read_json

        return read_json(source, self.info)


class Xml:
    info = ExtractorInfo(
        name="xml",
        version="5",
        media_types=("application/xml", "text/xml", "image/svg+xml"),
        extensions=(".xml", ".rss", ".atom", ".svg"),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.data.xml_file import read_xml

        return read_xml(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Json | Xml]:
    return [Json(), Xml()]
