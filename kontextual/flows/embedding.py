"""The passages that a vector store is given, with their vectors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from kontextual.model.asset import Asset, SourceReference
from kontextual.model.passage import Passage, Vectors
from kontextual.model.publication import Embedded
from kontextual.output.passages import digest_of, to_passages
from kontextual.rules.readers import EVERYONE

VectorsOf = Callable[[Sequence[Passage], str | None], Vectors]
STEP = 256  # Passages whose vectors are in memory at once.


def embed(vectors_of: VectorsOf, assets: Iterable[Asset], model: str | None) -> Embedded:
    chosen = vectors_of([], model)  # Its name holds, even if the workspace's changes meanwhile.

    def pairs() -> Iterator[tuple[Passage, list[float]]]:
        passages = (passage for asset in assets for passage in _for_each_audience(asset))
        while step := list(islice(passages, STEP)):
            yield from zip(step, vectors_of(step, chosen.model).values, strict=True)

    return Embedded(chosen.model, chosen.dimension, pairs())


def _for_each_audience(asset: Asset) -> Iterator[Passage]:
    """A passage has the path, link and readers of one copy, so no path reaches other readers."""
    for copy in _needed(asset.sources):
        suffix = f"-{digest_of(str(copy.permissions.readers)).hex()[:16]}"
        for passage in to_passages(replace(asset, uri=copy.uri, permissions=copy.permissions)):
            yield replace(passage, id=passage.id + suffix)


def _needed(copies: Sequence[SourceReference]) -> list[SourceReference]:
    """Enough copies for each reader to have one."""
    needed, served = [], set[str]()
    for copy in copies:
        readers = copy.permissions.readers or ()
        if EVERYONE in readers:
            return [copy]
        if not served.issuperset(readers):
            needed.append(copy)
            served.update(readers)
    return needed or [copies[0]]
