import os
import shutil
from importlib.util import find_spec

import pytest

from tests.support import SAMPLES, Folder, require


@pytest.fixture(scope="session", autouse=True)
def extras():
    require(find_spec("fastapi") and find_spec("mcp"), "The server and mcp extras are missing.")


@pytest.fixture(scope="session")
def orchard(tmp_path_factory):
    """One server for the tests that change nothing. Its reader `anna` may not read `finance`."""
    from tests.server.support import open_folder, serving

    home = tmp_path_factory.mktemp("orchard")
    with open_folder() as parent:
        share = Folder(parent / "orchard")
        shutil.copytree(SAMPLES, share.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
        share.write("finance/salaries.txt", "The cellarer's salary is 61,000 zlotys.")
        share.write("reports/torn.pdf", "%PDF-1.7\nnothing else")
        os.chmod(share / "finance", 0o700)
        with serving(share, home=home) as server:
            server.share, server.reader = share, server.new_reader("anna")
            server.settle()
            yield server
