"""Each recipe of docs/stacks.md runs on its own, and prints links."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.questions.support import TOPICAL
from tests.support import ROOT, require

PAGE = (ROOT / "docs" / "stacks.md").read_text()
RECIPES = dict(re.findall(r"^### (\w+)\n\n```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
MODULES = {
    "pgvector": "psycopg",
    "Qdrant": "qdrant_client",
    "LanceDB": "lancedb",
    "LangChain": "langchain_core",
    "LlamaIndex": "llama_index",
}
# The workspace gets a model that needs no download.
SETUP = f"""
import functools
import kontextual
kontextual.Workspace = functools.partial(kontextual.Workspace, plugins=[{TOPICAL!r}], workers=1)
with kontextual.Workspace() as prepared:
    prepared.index(model="topical:one")
"""


def test_no_recipe_is_left_out():
    assert list(RECIPES) == list(MODULES) and PAGE.count("```python") == len(MODULES)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_a_recipe_finds_only_what_anna_may_read(request, monkeypatch, name):
    require(find_spec(MODULES[name]) and find_spec("usearch"), f"{name} is not installed.")
    if name == "pgvector":
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("pgvector").new_database())
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with TemporaryDirectory() as folder:  # Others may not enter those of pytest.
        os.chmod(folder, 0o755)
        os.symlink(folder, "sample_corpus")
        for file, mode in (("open.txt", 0o644), ("closed.txt", 0o600)):
            Path(folder, file).write_text(f"The harvest is in September, says {file}.")
            Path(folder, file).chmod(mode)
        script = SETUP + RECIPES[name]
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert [link.rpartition("/")[2] for link in done.stdout.split()] == ["open.txt#L1"]
