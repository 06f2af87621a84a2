import pytest

from tests import servers
from tests.flows.stores import VECTOR_STORES, new_sink


@pytest.fixture(scope="session")
def pgvector():
    with servers.Postgres(pgvector=True) as server:
        yield server


@pytest.fixture(params=VECTOR_STORES)
def store(request):
    return new_sink(request, request.param)


@pytest.fixture(params=["jsonl", "sql", *VECTOR_STORES])
def sink(request):
    return new_sink(request, request.param)
