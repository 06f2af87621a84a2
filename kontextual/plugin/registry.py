"""Find plugins through pluggy. One that is broken is reported, and the rest go on."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
from msgspec import Struct

from kontextual.model.diagnostic import valid
from kontextual.model.errors import AdapterUnavailableError
from kontextual.model.plugin import (
    ConnectorInfo,
    EmbedderInfo,
    ExtractorInfo,
    Plugin,
    SinkInfo,
    ValidatorInfo,
)
from kontextual.model.uri import encode_path
from kontextual.plugin import hookspecs, origins
from kontextual.plugin.hooks import Hooks
from kontextual.plugin.origins import BUILT_IN, FILE, Origin
from kontextual.plugin.ports import Connector

DISABLED = "It is disabled in the configuration."
_KINDS: dict[str, tuple[type[Struct], tuple[str, ...]]] = {
    "extractor": (ExtractorInfo, ("extract",)),
    "connector": (ConnectorInfo, ("list", "read")),
    "validator": (ValidatorInfo, ("validate",)),
    "sink": (SinkInfo, ("publish", "reconcile")),
    "embedder": (EmbedderInfo, ("embed",)),
}
_NOT_IN_WORKERS = ("sink", "embedder")
# No third party can have used these names. Any later built-in gives way to a plugin of its name.
_FIRST_NAMES = (
    *(
        "commonmark",
        "csv",
        "doc",
        "docx",
        "eml",
        "epub",
        "fsspec",
        "html",
        "image",
        "json",
        "jsonl",
    ),
    *("local", "markitect", "mbox", "mhtml", "msg", "odp", "ods", "odt", "pdf", "placeholder"),
    *("ppt", "pptx", "rtf", "sql", "tar", "text", "xls", "xlsb", "xlsx", "xml", "zip"),
)


class Blueprint(Struct, frozen=True):
    """All that a worker needs to build the same registry."""

    origins: tuple[Origin, ...]
    disabled: tuple[str, ...] = ()
    options: dict[str, dict[str, Any]] = {}
    path: tuple[str, ...] = ()


class Registry:
    """The plugins of one workspace."""

    def __init__(self, blueprint: Blueprint, objects: Mapping[str, object] | None = None) -> None:
        """`objects` holds, by name, the plugins that this process already has."""
        self.blueprint = blueprint
        self.plugins: list[Plugin] = []
        self._usable: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
        hooks = Hooks(self._report)
        for origin in blueprint.origins:
            if origin.name in blueprint.disabled and origin.package != BUILT_IN:
                self._report(origin, DISABLED)
                continue
            try:
                plugin = (objects or {}).get(origin.name) or origins.load(origin)
                hooks.register(origin, _with_hook(plugin))
            except (Exception, SystemExit) as error:
                self._report(origin, error)
        for kind in _KINDS:
            self._add_all(kind, hooks.call(f"kontextual_{kind}s"))
        own = {f"{p.kind} {p.name}" for p in self.plugins if p.package == BUILT_IN}
        self._added = [name for name in self.inventory() if name not in own]

    @classmethod
    def discover(
        cls,
        plugins: Sequence[object] = (),
        disabled: Iterable[str] = (),
        options: Mapping[str, dict[str, Any]] | None = None,
        installed: bool = True,
    ) -> "Registry":
        """The installed plugins, and the files, modules and objects that the user named."""
        found = origins.installed() if installed else []
        objects, needs_path = {}, False
        for number, plugin in enumerate(plugins, 1):
            if isinstance(plugin, str | Path):
                origin = origins.named(str(plugin))
            else:
                label = getattr(plugin, "__name__", type(plugin).__name__)
                stays_here = _kind_of(plugin) in _NOT_IN_WORKERS
                pickled = b"" if stays_here else origins.pickled(plugin)
                origin = Origin(f"{label} (plugin {number})", "(object)", pickled=pickled)
                objects[origin.name] = plugin
            needs_path |= origin.package != FILE
            if origin.target not in [known.target for known in found] or not origin.target:
                found.append(origin)
        path = tuple(encode_path(str(Path(e).absolute())) for e in sys.path) if needs_path else ()
        return cls(Blueprint(tuple(found), tuple(disabled), dict(options or {}), path), objects)

    def all(self, kind: str) -> list[Any]:
        """The available plugins of a kind, in pluggy's order: those of third parties first."""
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
        return self._added

    def unknown_names(self) -> list[str]:
        """Names in the configuration that no plugin has."""
        named = {*self.blueprint.disabled, *self.blueprint.options}
        known: list[Plugin | Origin] = [*self.plugins, *self.blueprint.origins]
        return [] if self.broken() else sorted(named - {plugin.name for plugin in known})

    def broken(self) -> list[Plugin]:
        return [p for p in self.plugins if p.kind == "plugin" and p.reason != DISABLED]

    def _add_all(self, kind: str, offers: list[tuple[Origin, Any]]) -> None:
        def claim(offer: tuple[Origin, Any]) -> int:
            """Of two with one name, the first keeps it."""
            if offer[0].package != BUILT_IN:
                return 1
            return 0 if offer[1].info.name in _FIRST_NAMES else 2

        for origin, part in sorted(offers, key=claim):
            try:
                self._add(kind, part, origin)
            except Exception as error:
                self._report(origin, error)
        rank = {id(part): place for place, (_, part) in enumerate(offers)}
        self._usable[kind] = dict(sorted(self._usable[kind].items(), key=lambda e: rank[id(e[1])]))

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
                if origin.package == BUILT_IN:
                    return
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

    def _report(self, origin: Origin, cause: str | BaseException) -> None:
        reason = valid(cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}")
        name, package = origin.name, origin.package
        self.plugins.append(
            Plugin(kind="plugin", name=name, package=package, available=False, reason=reason)
        )


def _kind_of(part: object) -> str | None:
    info = None if isinstance(part, type) else getattr(part, "info", None)
    return next((kind for kind, (cls, _) in _KINDS.items() if isinstance(info, cls)), None)


def _with_hook(plugin: object) -> object:
    """A bare extractor, say, needs no hook of its own."""
    if kind := _kind_of(plugin):
        return SimpleNamespace(**{f"kontextual_{kind}s": hookspecs.hookimpl(lambda: [plugin])})
    return plugin
