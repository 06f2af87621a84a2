"""Subtitles and transcripts: SubRip, WebVTT and SubStation Alpha."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


class Subtitles:
    info = ExtractorInfo(
        name="subtitles",
        version="3",
        media_types=("text/x-subrip", "text/vtt", "text/x-ssa"),
        extensions=(".srt", ".vtt", ".ass", ".ssa"),
    )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.subtitles.cues import read_cues

        return read_cues(source, self.info)


@hookimpl
def kontextual_extractors() -> list[Subtitles]:
    return [Subtitles()]
