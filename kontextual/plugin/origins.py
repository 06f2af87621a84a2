"""Where plugins come from, in a form from which a worker process can load them again."""

import hashlib
import importlib
import importlib.util
import pickle
import sys
from pathlib import Path

from msgspec import Struct

from kontextual.model.diagnostic import valid
from kontextual.model.errors import KontextualError
from kontextual.model.uri import decode_path, encode_path

BUILT_IN = "kontextual"
FILE = "(file)"


class Origin(Struct, frozen=True):
    """Where a plugin comes from: `module[:attribute]`, a `.py` file, or a pickled object."""

    name: str
    package: str
    target: str = ""
    pickled: bytes = b""


def installed() -> list[Origin]:
    """Built-ins first."""
    from importlib.metadata import entry_points

    origins, packages = [], {}
    for point in entry_points(group="kontextual"):
        if point.dist not in packages:  # Each look at a name parses the package's metadata.
            packages[point.dist] = point.dist.name if point.dist else point.module
        origins.append(Origin(point.name, packages[point.dist], point.value))
    return sorted(origins, key=lambda o: (o.package != BUILT_IN, o.package, o.name))


def named(target: str) -> Origin:
    if not target.endswith(".py"):
        origin = Origin(target, "(module)", target)
        top = target.partition(":")[0].partition(".")[0]
        found = top.isidentifier() and (top in sys.modules or importlib.util.find_spec(top))
    else:
        path = Path(target).resolve()
        origin, found = Origin(valid(path.name), FILE, encode_path(str(path))), path.is_file()
    if not found:
        hint = "Give the path of a .py file, or the name of an importable module."
        raise KontextualError("plugin.not_found", f"There is no plugin {target}.", hint)
    return origin


def load(origin: Origin) -> object:
    if not origin.target:
        return pickle.loads(origin.pickled)
    if origin.package == FILE:
        return _run_file(Path(decode_path(origin.target)))
    module_name, _, attribute = origin.target.partition(":")
    plugin: object = importlib.import_module(module_name)
    for part in filter(None, attribute.split(".")):
        plugin = getattr(plugin, part)
    return plugin


def _run_file(path: Path) -> object:
    # It may import what lies beside it. That folder comes last, and the file gets a name of its
    # own, so that a json.py there shadows nothing.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    name = "kontextual_plugin_" + hashlib.sha256(bytes(path)).hexdigest()[:12]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec, "any path that ends in .py has a spec"
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # From the source, not the bytecode cache, which misses an edit within the same second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def pickled(plugin: object) -> bytes:
    """The object as a worker will rebuild it."""
    import cloudpickle  # type: ignore[import-untyped]

    try:
        data: bytes = cloudpickle.dumps(plugin)
    except Exception as error:
        raise KontextualError(
            "plugin.not_portable",
            f"A worker process cannot rebuild the plugin {type(plugin).__name__}: {error}.",
            "Open connections, locks and files when it first runs, not in __init__.",
        ) from error
    return data
