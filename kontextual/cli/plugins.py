"""`kontextual plugins`."""

import logging
from typing import TYPE_CHECKING

import click

from kontextual.cli import options
from kontextual.cli.options import open_workspace
from kontextual.cli.printing import emit, emit_all, say, table

if TYPE_CHECKING:
    from kontextual.model.plugin import Plugin
    from kontextual.plugin.registry import Registry


@click.group()
def plugins() -> None:
    """List, create and check plugins."""


@plugins.command("list")
@options.reporting
def list_plugins(as_json: bool) -> None:
    """List connectors, extractors, validators, sinks and embedders."""
    logging.getLogger("kontextual").setLevel(logging.ERROR)  # The list says what is broken.
    found = sorted(open_workspace(memory=True).plugins(), key=lambda p: (p.kind, p.name))
    if as_json:
        return emit_all(found)
    return table(
        ["KIND", "NAME", "PACKAGE", "VERSION", "DEPTH", "HANDLES"],
        ([p.kind, p.name, p.package, p.version, p.depth or "", _handles(p)] for p in found),
    )


def _handles(plugin: "Plugin") -> str:
    if not plugin.available:
        return f"unavailable: {plugin.reason}"
    if plugin.kind == "connector":
        schemes = " ".join(f"{scheme}://" for scheme in plugin.schemes)
        return f"{schemes} ({', '.join(plugin.source_types + plugin.capabilities)})"
    if not plugin.extensions and len(plugin.media_types) > 5:
        return f"{len(plugin.media_types)} media types, which --json lists"
    return " ".join(plugin.extensions or plugin.media_types)


@plugins.command()
@click.argument("name")
@click.option("--extension", required=True, metavar=".EXT", help="The files that it will read.")
@options.common
def new(name: str, extension: str) -> None:
    """Write the folder NAME: a package with an extractor, a sample and a test."""
    from kontextual.plugin.scaffold import write_plugin

    taken = {plugin.name for plugin in open_workspace(memory=True).plugins()}
    sample = write_plugin(name, extension, taken)
    say(f"Wrote {name}/. Next:")
    for step in (f"pip install -e ./{name}", f"kontextual plugins check {name} {sample}"):
        say(f"  {step}")


@plugins.command()
@click.argument("name")
@click.argument("samples", metavar="SAMPLE...", nargs=-1, required=True)
@options.reporting
def check(name: str, samples: tuple[str, ...], as_json: bool) -> None:
    """Hold an extractor to its contract on sample files, or a connector on sources."""
    faults = _faults(open_workspace(memory=True)._registry, name, samples)
    if as_json:
        emit({"name": name, "ok": not faults, "faults": faults})
    else:
        for line in "\n".join(faults).splitlines() or [f"{name} keeps the contract."]:
            say(line)
    click.get_current_context().exit(3 if faults else 0)


def _faults(registry: "Registry", name: str, samples: tuple[str, ...]) -> list[str]:
    """Check the connector of this name, if there is one, and else the extractor."""
    from kontextual.model.uri import to_uri
    from kontextual.testing.connectors import connector_faults
    from kontextual.testing.extractors import extractor_faults

    for connector in registry.all("connector"):
        if connector.info.name == name:
            return [f for root in samples for f in connector_faults(connector, to_uri(root))]
    kinds = {plugin.kind for plugin in registry.plugins if plugin.name == name}
    if kinds and kinds <= {"validator", "sink", "embedder"}:
        message = f"Only extractors and connectors can be checked, not the {min(kinds)} {name}."
        raise click.UsageError(message)
    return list(extractor_faults(registry, name, samples))
