"""A workspace as a LlamaIndex reader and retriever."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

try:
    from llama_index.core.bridge.pydantic import PrivateAttr
    from llama_index.core.readers.base import BaseReader
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import (
        BaseNode,
        Document,
        NodeRelationship,
        NodeWithScore,
        QueryBundle,
        RelatedNodeInfo,
        TextNode,
        TransformComponent,
    )
except ModuleNotFoundError as error:
    raise ImportError("Install kontextual with its `llama-index` extra.") from error

from kontextual.integrations.metadata import Flat, of_asset, of_passage
from kontextual.model.errors import KontextualError
from kontextual.model.passage import Passage
from kontextual.output.markdown import to_markdown
from kontextual.output.passages import to_passages
from kontextual.workspace import Path, Workspace

__all__ = ["KontextualReader", "KontextualRetriever"]


class KontextualReader(BaseReader):
    """One document for each asset that one of `principals` may read. None is no restriction."""

    def __init__(self, workspace: Workspace, *, principals: Sequence[str] | None = None) -> None:
        self.workspace = workspace
        self.principals = principals

    def lazy_load_data(self) -> Iterator[Document]:
        for asset in self.workspace.assets(principals=self.principals):
            text = to_markdown(asset.document)
            yield Document(id_=asset.asset_id, text=text, **_described(of_asset(asset)))

    def splitter(self) -> TransformComponent:
        """A transformation that turns this reader's documents into their passages."""
        return _Splitter(self)


class _Splitter(TransformComponent):
    _reader: KontextualReader = PrivateAttr()

    def __init__(self, reader: KontextualReader) -> None:
        super().__init__()
        self._reader = reader

    def __call__(self, nodes: Sequence[BaseNode], **_: Any) -> Sequence[BaseNode]:
        return [_node(passage) for document in nodes for passage in self._passages(document)]

    def _passages(self, document: BaseNode) -> Iterator[Passage]:
        workspace, principals = self._reader.workspace, self._reader.principals
        try:
            yield from to_passages(workspace.asset(document.node_id, principals=principals))
        except KontextualError as error:
            # One of ours may have gone since it was loaded. The next run drops it.
            is_ours = document.metadata.get("asset_id") == document.node_id
            if not is_ours or error.diagnostic.code != "asset.not_found":
                raise


class KontextualRetriever(BaseRetriever):
    """`Workspace.retrieve`, with its arguments."""

    def __init__(
        self,
        workspace: Workspace,
        *,
        budget: int = 4000,
        path: Path | None = None,
        type: str | None = None,
        principals: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        self._ask = partial(
            workspace.retrieve, budget=budget, path=path, type=type, principals=principals
        )

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(node=_node(found), score=found.score)
            for found in self._ask(query_bundle.query_str)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(passage: Passage) -> TextNode:
    """Its source is its asset's document, by which stores delete it."""
    source = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=passage.asset_id)}
    facts = _described(of_passage(passage))
    return TextNode(id_=passage.id, text=passage.text, relationships=source, **facts)


def _described(metadata: Flat) -> dict[str, Any]:
    return {
        "metadata": metadata,
        "excluded_embed_metadata_keys": [key for key in metadata if key != "context"],
        "excluded_llm_metadata_keys": [key for key in metadata if key not in ("context", "source")],
    }
