import shutil

import pytest
from hypothesis import HealthCheck, settings

from kontextual import Workspace
from tests import servers
from tests.support import SCRIPTED, WINDOWS, Folder, require

collect_ignore = [] if WINDOWS else ["windows"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Fixtures and parameters that stand for another program, a model or a large library.
SLOW = {
    *("postgres", "postgresql", "pgvector", "qdrant", "lancedb", "s3_server", "model_folder"),
    *("samba", "smb", "openssh", "sftp", "dovecot", "imap", "browser", "tesseract"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.name.partition("[")[2].rstrip("]").split("-")
        if SLOW.intersection([*item.fixturenames, *parameters]):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def own_place(tmp_path, monkeypatch):
    """Each test runs in an empty folder, where the scripted extractor keeps its log."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRIPTED_LOG", str(tmp_path / "parsed.log"))
    monkeypatch.delenv("KONTEXTUAL_WORKSPACE", raising=False)


@pytest.fixture
def share(tmp_path):
    return Folder(tmp_path / "share")


@pytest.fixture
def tesseract():
    require(shutil.which("tesseract"), "Tesseract is not installed.")


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3_server():
    with servers.s3() as endpoint:
        yield endpoint


@pytest.fixture(params=["sqlite", pytest.param("memory", marks=pytest.mark.slow), "postgresql"])
def location(request, tmp_path):
    """Every store passes the tests that use this."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return ":memory:" if request.param == "memory" else str(tmp_path / ".kontextual")


@pytest.fixture(params=["sqlite", "postgresql"])
def durable(request, tmp_path, monkeypatch):
    """A workspace that processes can share, as the default of the command line."""
    place = str(tmp_path / ".kontextual")
    if request.param == "postgresql":
        place = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("KONTEXTUAL_WORKSPACE", place)
    return place


@pytest.fixture
def anywhere(location):
    with Workspace(location, plugins=[SCRIPTED], workers=1) as opened:
        yield opened


@pytest.fixture
def workspace():
    with Workspace(".kontextual", plugins=[SCRIPTED], workers=2) as opened:
        yield opened
