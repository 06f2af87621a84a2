"""LangChain and LlamaIndex, through their own calls for indexing and retrieving."""

import asyncio
import importlib.util
import subprocess
import sys

import pytest

from kontextual import Workspace
from tests.questions.support import Teams
from tests.support import require

pytestmark = pytest.mark.slow


@pytest.fixture
def workspace(share, monkeypatch):
    for module in ("langchain_core", "llama_index"):
        require(importlib.util.find_spec(module), f"{module} is not installed.")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    share.write("board/pay.md", "# Wages\n\nThe cider bonus is cut.")
    share.write("staff/press.md", "# Press\n\nThe cider press is mended.")
    share.write("staff/crates.md", "# Crates\n\nForty are left.")
    with Workspace(plugins=[Teams()], workers=1) as opened:
        opened.ingest("teams://share")
        yield opened


def holds_up(workspace, share, index, embedded, held):
    """`index` runs the framework's indexing, which adds to `embedded`. `held` gives the sources."""
    index()
    assert len(embedded) == 3 and "Press" in "".join(embedded) and "teams:" not in "".join(embedded)
    workspace.ingest("teams://share", force=True)
    index()
    assert len(embedded) == 3
    (share / "board/pay.md").unlink()
    share.write("staff/crates.md", "# Crates\n\nNone are left.")
    workspace.ingest("teams://share")
    index()
    assert len(embedded) == 4 and "None are left." in embedded[-1]
    assert sorted(held()) == ["teams://share/staff/crates.md", "teams://share/staff/press.md"]


def test_langchain_embeds_only_what_changed_and_drops_what_went(workspace, share):
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.indexing import InMemoryRecordManager, index
    from langchain_core.vectorstores import InMemoryVectorStore

    from kontextual.integrations.langchain import KontextualLoader

    embedded = []

    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            embedded.extend(texts)
            return super().embed_documents(texts)

    store, records = InMemoryVectorStore(Counting(size=4)), InMemoryRecordManager("test")
    how = {"cleanup": "full", "source_id_key": "asset_id", "key_encoder": "sha256"}
    holds_up(
        *(workspace, share, lambda: index(KontextualLoader(workspace), records, store, **how)),
        *(embedded, lambda: [row["metadata"]["source"] for row in store.store.values()]),
    )


def test_llama_index_embeds_only_what_changed_and_drops_what_went(workspace, share):
    from llama_index.core import MockEmbedding
    from llama_index.core.ingestion import IngestionPipeline
    from llama_index.core.storage.docstore import SimpleDocumentStore
    from llama_index.core.vector_stores import SimpleVectorStore

    from kontextual.integrations.llama_index import KontextualReader

    embedded, store, reader = [], SimpleVectorStore(), KontextualReader(workspace)

    class Counting(MockEmbedding):
        def _get_text_embedding(self, text):
            embedded.append(text)
            return super()._get_text_embedding(text)

    pipeline = IngestionPipeline(
        transformations=[reader.splitter(), Counting(embed_dim=4)],
        docstore=SimpleDocumentStore(),
        vector_store=store,
        docstore_strategy="upserts_and_delete",
        disable_cache=True,
    )
    holds_up(
        *(
            workspace,
            share,
            lambda: pipeline.run(documents=reader.load_data()),
        ),
        *(embedded, lambda: [facts["source"] for facts in store.data.metadata_dict.values()]),
    )


def test_a_llama_index_is_refreshed_and_deletes_by_asset(workspace, share):
    from llama_index.core import MockEmbedding, VectorStoreIndex

    from kontextual.integrations.llama_index import KontextualReader

    reader = KontextualReader(workspace, principals=["group:staff"])
    how = {"embed_model": MockEmbedding(embed_dim=4), "transformations": [reader.splitter()]}
    index = VectorStoreIndex.from_documents(reader.load_data(), **how)
    share.write("staff/crates.md", "# Crates\n\nNone are left.")
    workspace.ingest("teams://share")
    assert index.refresh_ref_docs(reader.load_data()) == [True, False]
    index.delete_ref_doc(workspace.asset("teams://share/staff/press.md").asset_id)
    [found] = index.as_retriever(similarity_top_k=9).retrieve("anything")
    assert "None are left." in found.text


def test_loaders_are_lazy_flat_and_restricted(workspace):
    from kontextual.integrations.langchain import KontextualLoader
    from kontextual.integrations.llama_index import KontextualReader

    [passage] = workspace.passages(principals=["group:board"])
    chained = KontextualLoader(workspace, principals=["group:board"]).lazy_load()
    read = KontextualReader(workspace, principals=["group:board"]).lazy_load_data()
    one, other = next(chained), next(read)
    assert (one.id, other.id_, [*chained, *read]) == (passage.id, passage.asset_id, [])
    assert one.metadata["readers"] == other.metadata["readers"] == '["group:board"]'
    assert "bonus is cut" in other.text
    assert set(map(type, (one.metadata | other.metadata).values())) == {str, int}
    assert KontextualLoader(workspace, principals=[]).load() == []


@pytest.mark.parametrize(
    ("principals", "names"),
    [(None, {"pay.md", "press.md"}), (["group:staff"], {"press.md"}), ([], set())],
)
def test_retrievers_answer_from_what_the_caller_may_read(workspace, principals, names):
    from kontextual.integrations import langchain, llama_index

    wanted = [(p.id, p.score) for p in workspace.retrieve("cider", principals=principals)]
    retriever = langchain.KontextualRetriever(workspace=workspace, principals=principals)
    for documents in (retriever.invoke("cider"), asyncio.run(retriever.ainvoke("cider"))):
        assert [(found.id, found.metadata["score"]) for found in documents] == wanted
        assert {found.metadata["source"].rpartition("/")[2] for found in documents} == names
    retriever = llama_index.KontextualRetriever(workspace, principals=principals)
    for nodes in (retriever.retrieve("cider"), asyncio.run(retriever.aretrieve("cider"))):
        assert [(found.node_id, found.score) for found in nodes] == wanted


def test_a_misspelt_restriction_is_refused(workspace):
    from kontextual.integrations.langchain import KontextualRetriever

    with pytest.raises(ValueError, match="principal"):
        KontextualRetriever(workspace=workspace, principal="group:staff")


def test_no_framework_or_store_is_imported_unasked():
    script = """import sys, kontextual
kontextual.Workspace.in_memory().plugins()
print(*{"langchain_core", "llama_index", "qdrant_client", "lancedb"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
