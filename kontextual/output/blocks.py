"""Walk all of a document's text, block by block."""

from collections.abc import Iterator

from kontextual.model.document import Block, NormalizedDocument


def all_blocks(document: NormalizedDocument) -> Iterator[tuple[int | None, Block]]:
    """Each block that holds text, with its index.

    An outside extractor may leave text in no block. That comes as a paragraph with no index.
    """
    text, end = document.text, 0
    for index, block in enumerate(document.blocks):
        if text[end : block.start].strip():
            yield None, Block("paragraph", end, block.start)
        if text[block.start : block.end].strip():
            yield index, block
        end = block.end
    if text[end:].strip():
        yield None, Block("paragraph", end, len(text))
