"""Find plugins through pluggy. One that is broken is reported, and the rest go on."""

import hashlib
import importlib
import importlib.util
import inspect
import pickle
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import pluggy
from msgspec import Struct

from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.plugin import ConnectorInfo, ExtractorInfo, Plugin, SinkInfo, ValidatorInfo
from kontextual.plugin import hookspecs
from kontextual.plugin.ports import Connector

BUILT_IN = "kontextual"
DISABLED = "It is disabled in the configuration."
_KINDS: dict[str, tuple[type[Struct], tuple[str, ...]]] = {
    "extractor": (ExtractorInfo, ("extract",)),
    "connector": (ConnectorInfo, ("list", "read")),
    "validator": (ValidatorInfo, ("validate",)),
    "sink": (SinkInfo, ("publish", "reconcile")),
}


class Origin(Struct, frozen=True):
    """Where a plugin comes from: `module[:attribute]`, a `.py` file, or a pickled object."""

    name: str
    package: str
    target: str = ""
    pickled: bytes = b""


class Blueprint(Struct, frozen=True):
    """All that a worker needs to build the same registry."""

    origins: tuple[Origin, ...]
    disabled: tuple[str, ...] = ()
    options: dict[str, dict[str, Any]] = {}
    path: tuple[str, ...] = ()


class Registry:
    """The plugins of one workspace. Built-ins load first, so they keep their names."""

    def __init__(self, blueprint: Blueprint, objects: Mapping[str, object] | None = None) -> None:
        """`objects` holds, by name, the plugins that this process already has."""
        self.blueprint = blueprint
        self.plugins: list[Plugin] = []
        self._usable: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
        self._manager = pluggy.PluginManager("kontextual")
        self._manager.add_hookspecs(hookspecs)
        for origin in blueprint.origins:
            if origin.name in blueprint.disabled and origin.package != BUILT_IN:
                self._report(origin, DISABLED)
                continue
            try:
                self._register(origin, (objects or {}).get(origin.name) or _load(origin))
            except (Exception, SystemExit) as error:
                self._report(origin, f"{type(error).__name__}: {error}")

    @classmethod
    def discover(
        cls,
        plugins: Sequence[object] = (),
        disabled: Iterable[str] = (),
        options: Mapping[str, dict[str, Any]] | None = None,
        installed: bool = True,
    ) -> "Registry":
        """The installed plugins, and the files, modules and objects that the user named."""
        from importlib.metadata import entry_points

        origins, packages = [], {}
        for point in entry_points(group="kontextual") if installed else ():
            if point.dist not in packages:  # Each look at a name parses the package's metadata.
                packages[point.dist] = point.dist.name if point.dist else point.module
            origins.append(Origin(point.name, packages[point.dist], point.value))
        origins.sort(key=lambda origin: (origin.package != BUILT_IN, origin.package, origin.name))
        objects, needs_path = {}, False
        for number, plugin in enumerate(plugins, 1):
            if isinstance(plugin, str | Path):
                origin = _named(str(plugin))
            else:
                label = getattr(plugin, "__name__", type(plugin).__name__)
                origin = Origin(f"{label} (plugin {number})", "(object)", pickled=_pickled(plugin))
                objects[origin.name] = plugin
            needs_path |= origin.package != "(file)"
            if origin.target not in [known.target for known in origins] or not origin.target:
                origins.append(origin)
        path = tuple(str(Path(entry).absolute()) for entry in sys.path) if needs_path else ()
        return cls(Blueprint(tuple(origins), tuple(disabled), dict(options or {}), path), objects)

    def all(self, kind: str) -> list[Any]:
        """The available plugins of a kind, those of third parties first."""
        return list(reversed(self._usable[kind].values()))

    def named(self, kind: str, name: str) -> Any:
        if name in self._usable[kind]:
            return self._usable[kind][name]
        for plugin in self.plugins:
            if plugin.name == name and plugin.kind in (kind, "plugin"):
                message = f"The {kind} {name} is unavailable. {plugin.reason}"
                raise AdapterUnavailableError("adapter.unavailable", message)
        hint = f"Those available are: {', '.join(sorted(self._usable[kind])) or 'none'}."
        raise AdapterUnavailableError("adapter.unavailable", f"No {kind} is named {name}.", hint)

    def connector_for(self, uri: str) -> Connector:
        """The connector that serves the URI's scheme, or else one that serves `*`."""
        scheme = uri.partition("://")[0]
        # A connector that lacks its extra says so: fsspec's stand-in would check no host key.
        is_claimed = any(scheme in p.schemes and p.reason != DISABLED for p in self.plugins)
        for wanted in (scheme,) if is_claimed else (scheme, "*"):
            for connector in self.all("connector"):
                if wanted in connector.info.schemes:
                    return connector  # type: ignore[no-any-return]
        fitting = {scheme} if is_claimed else {scheme, "*"}
        reasons = [p.reason or "" for p in self.plugins if fitting & set(p.schemes)]
        message = " ".join([f"No connector can read {scheme}:// sources.", *reasons])
        raise AdapterUnavailableError("adapter.unavailable", message)

    def options_of(self, name: str) -> dict[str, Any]:
        return self.blueprint.options.get(name, {})

    def inventory(self) -> dict[str, str]:
        """The version of each plugin that workers run."""
        return {
            f"{kind} {name}": plugin.info.version
            for kind in ("extractor", "connector", "validator")
            for name, plugin in self._usable[kind].items()
        }

    def added(self) -> list[str]:
        """Those of the `inventory` that are not built in."""
        own = {f"{p.kind} {p.name}" for p in self.plugins if p.package == BUILT_IN}
        return [name for name in self.inventory() if name not in own]

    def unknown_names(self) -> list[str]:
        """Names in the configuration that no plugin has."""
        named = {*self.blueprint.disabled, *self.blueprint.options}
        known: list[Plugin | Origin] = [*self.plugins, *self.blueprint.origins]
        return [] if self.broken() else sorted(named - {plugin.name for plugin in known})

    def broken(self) -> list[Plugin]:
        return [p for p in self.plugins if p.kind == "plugin" and p.reason != DISABLED]

    def _register(self, origin: Origin, plugin: object) -> None:
        if kind := _kind_of(plugin):  # A bare extractor, say, needs no hook of its own.
            offer = hookspecs.hookimpl(lambda part=plugin: [part])
            plugin = SimpleNamespace(**{f"kontextual_{kind}s": offer})
        self._manager.register(plugin, f"{origin.package} {origin.name}")
        hooks = self._manager.get_hookcallers(plugin) or []
        if not hooks:
            raise TypeError("it has no function marked with @hookimpl")
        for hook in hooks:
            if not hook.has_spec():
                known = ", ".join(f"kontextual_{kind}s" for kind in _KINDS)
                raise TypeError(f"{hook.name} is not a hook; the hooks are {known}")
            # Each implementation is called on its own, so that a fault has a name.
            [implementation] = [i for i in hook.get_hookimpls() if i.plugin is plugin]
            parts = implementation.function()
            if not (isinstance(parts, list | tuple) or inspect.isgenerator(parts)):
                raise TypeError(f"{hook.name} must return a list, not {type(parts).__name__}")
            for part in parts:
                try:
                    self._add(hook.name.removeprefix("kontextual_")[:-1], part, origin)
                except Exception as error:
                    self._report(origin, f"{type(error).__name__}: {error}")

    def _add(self, kind: str, part: Any, origin: Origin) -> None:
        info_type, methods = _KINDS[kind]
        if _kind_of(part) != kind or not all(callable(getattr(part, m, None)) for m in methods):
            needs = f"an instance with `info`, a {info_type.__name__}, and {', '.join(methods)}()"
            raise TypeError(
                f"kontextual_{kind}s gave a {type(part).__name__}; it must give {needs}"
            )
        facts = msgspec.structs.asdict(part.info)
        msgspec.convert(facts, info_type)
        name = part.info.name
        for other in self.plugins:
            if (other.kind, other.name) == (kind, name):
                raise ValueError(f"duplicate name: {other.package} already has the {kind} {name}")
        reason = DISABLED if name in self.blueprint.disabled else None
        if not reason and hasattr(part, "configure"):
            part.configure(self.options_of(name))
        if not reason and hasattr(part, "unavailable"):
            reason = part.unavailable()
        shown = {key: value for key, value in facts.items() if key in Plugin.__struct_fields__}
        self.plugins.append(
            Plugin(kind=kind, package=origin.package, available=not reason, reason=reason, **shown)
        )
        if not reason:
            self._usable[kind][name] = part

    def _report(self, origin: Origin, reason: str) -> None:
        reason = reason.encode(errors="backslashreplace").decode()
        name, package = origin.name, origin.package
        self.plugins.append(
            Plugin(kind="plugin", name=name, package=package, available=False, reason=reason)
        )


def _kind_of(part: object) -> str | None:
    info = None if isinstance(part, type) else getattr(part, "info", None)
    return next((kind for kind, (cls, _) in _KINDS.items() if isinstance(info, cls)), None)


def _named(target: str) -> Origin:
    if not target.endswith(".py"):
        origin = Origin(target, "(module)", target)
        top = target.partition(":")[0].partition(".")[0]
        found = top.isidentifier() and (top in sys.modules or importlib.util.find_spec(top))
    else:
        path = Path(target).resolve()
        origin, found = Origin(path.name, "(file)", str(path)), path.is_file()
    if not found:
        hint = "Give the path of a .py file, or the name of an importable module."
        raise KontextualError("plugin.not_found", f"There is no plugin {target}.", hint)
    return origin


def _load(origin: Origin) -> object:
    target = origin.target
    if not target:
        return pickle.loads(origin.pickled)
    if origin.package == "(file)":
        # Under a name of its own, so that a plugin called json.py shadows nothing.
        name = "kontextual_plugin_" + hashlib.sha256(target.encode()).hexdigest()[:12]
        spec = importlib.util.spec_from_file_location(name, target)
        assert spec, "any path that ends in .py has a spec"
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # From the source, not the bytecode cache, which misses an edit within the same second.
        exec(compile(Path(target).read_bytes(), target, "exec"), module.__dict__)
        return module
    module_name, _, attribute = target.partition(":")
    plugin: object = importlib.import_module(module_name)
    for part in filter(None, attribute.split(".")):
        plugin = getattr(plugin, part)
    return plugin


def _pickled(plugin: object) -> bytes:
    """The object as a worker will rebuild it. A sink stays in this process, so needs none."""
    import cloudpickle  # type: ignore[import-untyped]

    if _kind_of(plugin) == "sink":
        return b""
    try:
        pickled: bytes = cloudpickle.dumps(plugin)
    except Exception as error:
        raise KontextualError(
            "plugin.not_portable",
            f"A worker process cannot rebuild the plugin {type(plugin).__name__}: {error}.",
            "Open connections, locks and files when it first runs, not in __init__.",
        ) from error
    return pickled
