"""Office and OpenDocument files under a password. Once opened, they go to their own reader."""

from kontextual import ExtractorInfo, Rendition, Source, hookimpl

_ODF = "application/x-odf-encrypted"


class Locked:
    info = ExtractorInfo(
        name="locked",
        version="1",
        media_types=("application/x-ooxml-encrypted", "application/x-ole-encrypted", _ODF),
        depth="structure",
    )

    def extract(self, source: Source) -> Rendition:
        from kontextual_plugins.extractors.locked import office, opendocument

        return Rendition((opendocument if source.media_type == _ODF else office).decrypt(source))


@hookimpl
def kontextual_extractors() -> list[Locked]:
    return [Locked()]
