"""Images. Their text is read when OCR is on; otherwise they are assets that say so."""

from kontextual import (
    ExtractorInfo,
    NormalizedDocument,
    Source,
    hookimpl,
)


class Image:
    info = ExtractorInfo(
        name="image",
        version="7",
        media_types=(
            "image/png",
            "image/jpeg",
            "image/tiff",
            "image/gif",
            "image/bmp",
            "image/webp",
            "image/jp2",
            "image/avif",
            "image/heic",
        ),
        extensions=(
            *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".gif", ".bmp"),
            *(".webp", ".jp2", ".avif", ".heic", ".heif"),
        ),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.image.reader import read

        return read(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Image]:
    return [Image()]
