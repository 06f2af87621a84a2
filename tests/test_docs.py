"""The manual is held to the product."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click
import jsonschema
import msgspec
import pytest

from kontextual import NormalizedDocument, Workspace
from kontextual.cli import cli
from kontextual.rules.transitions import TRANSITIONS
from tests.support import ROOT, SAMPLES, plain, require

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    # The recipes of stacks.md need servers, and are run by tests/flows/test_recipes.py.
    found = [page for page in PAGES if blocks(page, language) and page.name != "stacks.md"]
    return pytest.mark.parametrize("page", found, ids=lambda page: str(page.relative_to(ROOT)))


@pages_with("python")
@pytest.mark.slow
def test_the_code_runs(page):
    """A block that begins with a file's name is saved so. The others are one script."""
    if page.name == "embedder.md":
        require(find_spec("usearch"), "The embed extra is not installed.")
    shutil.copytree(SAMPLES, SAMPLES.name)
    for block in blocks(page, "python"):
        named = re.match(r"# (\w+\.py)\n", block)
        with open(named[1] if named else "example.py", "a") as file:
            file.write(block)
    done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pages_with("toml")
def test_the_configs_are_accepted(page):
    Path("notes.py").write_text(blocks(DOCS / "plugins" / "extractor.md", "python")[0])
    for block in blocks(page, "toml"):
        Path("kontextual.toml").write_text(block)
        with Workspace.in_memory(config="kontextual.toml") as workspace:
            assert all(map(workspace.flows.check, workspace.flows.names()))


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page} links to {path}"
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page} links to {path}#{anchor}"


def test_every_flag_and_transition_is_shown():
    def flags(command):
        yield from (
            p.secondary_opts or p.opts for p in command.params if isinstance(p, click.Option)
        )
        for inner in getattr(command, "commands", {}).values():
            yield from flags(inner)

    manual = (DOCS / "cli.md").read_text()
    assert {names[0] for names in flags(cli) if names[0] not in manual} == set()
    [diagram] = blocks(DOCS / "architecture-blueprint.md", "mermaid")
    arrows = {(origin, target) for origin, targets in TRANSITIONS.items() for target in targets}
    assert set(re.findall(r"(\w+) --> (\w+)", diagram)) == arrows


def test_every_diagnostic_code_is_listed():
    kinds = "source|format|adapter|extraction|validation|workspace|config|plugin|job|feed|flow|sink"
    files = [*ROOT.glob("kontextual/*/**/*.py"), *ROOT.glob("plugins/kontextual_plugins/**/*.py")]
    files += [path for path in ROOT.glob("kontextual/*.py") if path.name != "__init__.py"]
    pattern = rf'"((?:{kinds}|executor|worker|io|embedder|index|backup|command)\.[a-z_]+)"'
    used = {code for path in files for code in re.findall(pattern, path.read_text())}
    listed = set(re.findall(r"`([\w.]+)`", (DOCS / "diagnostics.md").read_text()))
    assert len(used) > 50 and used - listed == set()


def test_the_published_schema_is_the_models_and_real_documents_fit_it(workspace):
    """Set REWRITE=1 to publish the schema again."""
    path = DOCS / "document.schema.json"
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= plain(msgspec.json.schema(NormalizedDocument))
    if os.environ.get("REWRITE"):
        path.write_text(json.dumps(schema, indent=2) + "\n")
    assert json.loads(path.read_text()) == schema
    validator = jsonschema.Draft202012Validator(schema)
    workspace.ingest(SAMPLES)
    for asset in workspace.assets():
        validator.validate(plain(asset.document))
    assert not validator.is_valid(plain(asset.document) | {"confidence": 2})
