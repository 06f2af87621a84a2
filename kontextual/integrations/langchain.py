"""A workspace as a LangChain loader and retriever."""

from collections.abc import Iterator, Sequence
from pathlib import Path

try:
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.document_loaders import BaseLoader
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
except ModuleNotFoundError as error:
    raise ImportError("Install kontextual with its `langchain` extra.") from error

from kontextual.integrations.metadata import of_passage
from kontextual.model.passage import Passage
from kontextual.output.passages import embedded_text
from kontextual.workspace import Workspace

__all__ = ["KontextualLoader", "KontextualRetriever"]


class KontextualLoader(BaseLoader):
    """One document for each passage that one of `principals` may read. None is no restriction."""

    def __init__(self, workspace: Workspace, *, principals: Sequence[str] | None = None) -> None:
        self.workspace = workspace
        self.principals = principals

    def lazy_load(self) -> Iterator[Document]:
        return map(_document, self.workspace.passages(principals=self.principals))


class KontextualRetriever(BaseRetriever):
    """`Workspace.retrieve`, whose arguments are its fields. Each document has a `score`."""

    # A misspelt `principals` must not be dropped in silence, as that would lift the restriction.
    model_config = BaseRetriever.model_config | {"extra": "forbid"}

    workspace: Workspace
    budget: int = 4000
    path: str | Path | None = None
    type: str | None = None
    principals: list[str] | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        found = self.workspace.retrieve(query, self.budget, self.path, self.type, self.principals)
        return [_document(passage, score=passage.score) for passage in found]


def _document(passage: Passage, **more: object) -> Document:
    """LangChain embeds and shows only the content, so the context goes into it."""
    return Document(embedded_text(passage), id=passage.id, metadata=of_passage(passage) | more)
