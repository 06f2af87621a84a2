import importlib.util

import pytest

from kontextual import Workspace
from tests import servers
from tests.questions.support import TOPICAL
from tests.support import require


@pytest.fixture(scope="session")
def pgvector():
    with servers.Postgres(pgvector=True) as server:
        yield server


@pytest.fixture
def embed_extra():
    require(importlib.util.find_spec("usearch"), "The embed extra is not installed.")


@pytest.fixture(params=["sqlite", "pgvector"])
def vector_store(request, tmp_path, embed_extra):
    if request.param == "pgvector":
        return request.getfixturevalue("pgvector").new_database()
    return str(tmp_path / ".kontextual")


@pytest.fixture
def embedded(vector_store):
    with Workspace(vector_store, plugins=[TOPICAL], workers=1) as opened:
        yield opened
