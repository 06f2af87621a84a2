"""Markdown, parsed by markitect-tool where that is installed and else by pyromark."""

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl


def _info(name: str, priority: int) -> ExtractorInfo:
    return ExtractorInfo(
        name=name,
        version="6",
        media_types=("text/markdown",),
        extensions=(".md", ".markdown", ".mdown", ".mkd"),
        depth="structure",
        priority=priority,
    )


class CommonMark:
    info = _info("commonmark", priority=-1)

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.markdown.commonmark import read_markdown

        return read_markdown(source, self.info)


class Markitect:
    # No higher than the default, so that a third party's extractor still goes first.
    info = _info("markitect", priority=0)

    def unavailable(self) -> str | None:
        try:
            import markitect_tool  # type: ignore[import-not-found]
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name == "markitect_tool":
                return "markitect-tool is not installed."
            return f"markitect-tool cannot be imported: {error!r}."
        from kontextual_plugins.extractors.markdown.markitect import fault_in_probe

        return fault_in_probe(markitect_tool)

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual import AdapterUnavailableError

        if reason := self.unavailable():
            hint = "Install markitect-tool from its source, or use the commonmark extractor."
            raise AdapterUnavailableError("adapter.unavailable", reason, hint)
        import markitect_tool

        from kontextual_plugins.extractors.markdown.markitect import read_markdown

        return read_markdown(markitect_tool, source, self.info)


@hookimpl
def kontextual_extractors() -> list[CommonMark | Markitect]:
    return [Markitect(), CommonMark()]
