"""Choose a file's extractor, and tell whether an earlier extraction would be made the same today.

A recipe has a line for a file and for each kind of member in it: extension, sniffed type, the
fingerprint of what read it, the third parties' plugins among that, and any condition that the
result depended on.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from kontextual.extraction import media
from kontextual.extraction.passwords import edition_of
from kontextual.extraction.source import Aid
from kontextual.model.options import Options
from kontextual.plugin.ports import Extractor
from kontextual.plugin.registry import Registry

# Recipes of results that no extractor stands behind.
AGAIN = "again"  # A passing fault: any later look at the file tries again.
BLOCKED = "blocked"  # The cause lies outside the file, as when access is denied.
FINAL = "final"  # It holds until the file changes, as an outside result does.


class Route(Struct, frozen=True):
    media_type: str
    extractor: Extractor | None
    options: dict[str, Any]
    fingerprint: str
    mislabelled: bool
    plugins: tuple[str, ...] = ()


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts, order="deterministic")).hexdigest()[:12]


def mark_of(plugin: str) -> str:
    """How a recipe names a third party's plugin, such as `validator marks`."""
    return "by=" + fingerprint(plugin)


def combine(own: str, members: Iterable[str]) -> str:
    """A container's recipe: its own line first, then each of its members' once."""
    return "\n".join([own, *sorted({line for recipe in members for line in recipe.split("\n")})])


class Router:
    def __init__(self, registry: Registry, options: Options) -> None:
        """Raises `AdapterUnavailableError` if the user chose an extractor that cannot run."""
        self._registry = registry
        self._options = options
        self._chosen = {e: registry.named("extractor", n) for e, n in options.extractors.items()}
        self._validators = [
            (v.info, registry.options_of(v.info.name)) for v in registry.all("validator")
        ]
        self._limits = "limits=" + fingerprint(options.limits)
        edition = edition_of(options.password_file)
        self._aids = {
            "ocr": options.ocr_language if options.ocr else "",
            "passwords": fingerprint(edition) if edition else "",
            "libreoffice": "on" if options.libreoffice else "",
        }
        self._added = {name: mark_of(name) for name in registry.added()}
        self._routes: dict[tuple[str, str], Route] = {}

    def route(self, extension: str, sniffed: str) -> Route:
        key = extension, sniffed
        if key not in self._routes:
            self._routes[key] = self._find(extension, sniffed)
        return self._routes[key]

    def recipe(
        self, extension: str, sniffed: str, *, aids: tuple[Aid, ...] = (), limited: bool = False
    ) -> str:
        """The result depended on the `aids`. `limited`: other limits might give another result."""
        route = self.route(extension, sniffed)
        conditions = [f"{aid}={self._aids[aid]}" for aid in aids]
        conditions += [self._limits] * limited
        return " ".join([extension, sniffed, route.fingerprint, *route.plugins, *conditions])

    def is_current(self, recipe: str) -> bool:
        return all(map(self._line_is_current, recipe.split("\n")))

    def adapt(self, recipe: str, extension: str) -> str | None:
        """The recipe for the same bytes under this extension, if it would give the same result."""
        _, space, rest = recipe.partition(" ")
        adapted = extension + space + rest if space else recipe
        return adapted if self.is_current(adapted) else None

    def _line_is_current(self, line: str) -> bool:
        if " " not in line:
            return line == FINAL
        extension, sniffed, made_by, *words = line.split(" ")
        plugins = {word for word in words if word.startswith("by=")}
        if plugins.difference(self._added.values()) and self._registry.broken():
            return True  # A plugin that fails to load must not undo its earlier work.
        same_reader = made_by == self.route(extension, sniffed).fingerprint
        return same_reader and all(map(self._still_holds, set(words) - plugins))

    def _still_holds(self, condition: str) -> bool:
        """Leaving off an aid such as --ocr does not throw away text that it once gave."""
        name, _, value = condition.partition("=")
        return condition == self._limits or self._aids.get(name) in (value, "")

    def _find(self, extension: str, sniffed: str) -> Route:
        media_type = media.media_type(extension, sniffed)
        mislabelled = media.is_mislabelled(extension, sniffed)
        chosen = self._chosen.get(extension)
        extractor = chosen or self._best(media_type, "" if mislabelled else extension)
        if extractor is None:
            # A file of no known type gets another look when more types are known.
            unknown = fingerprint(media_type, media.EDITION)
            return Route(media_type, None, {}, unknown, mislabelled)
        info = extractor.info
        if not _reads(extractor, media_type) and info.media_types:
            media_type = next((t for t in info.media_types if "*" not in t), media_type)
        options = self._registry.options_of(info.name)
        if self._options.encoding:
            options = {"encoding": self._options.encoding} | options
        made_by = fingerprint(media_type, info.name, info.version, options, self._validators)
        used = [f"extractor {info.name}", *(f"validator {v.name}" for v, _ in self._validators)]
        plugins = tuple(self._added[name] for name in used if name in self._added)
        return Route(media_type, extractor, options, made_by, mislabelled and not chosen, plugins)

    def _best(self, media_type: str, extension: str) -> Extractor | None:
        candidates: list[Extractor] = [
            extractor
            for extractor in self._registry.all("extractor")
            if _reads(extractor, media_type)
            or extension in ("." + e.lstrip(".").lower() for e in extractor.info.extensions)
        ]

        def rank(extractor: Extractor) -> tuple[int, bool]:
            """Among built-ins the type counts before the extension, which a locked file shares."""
            is_added = f"extractor {extractor.info.name}" in self._added
            return extractor.info.priority, is_added or _reads(extractor, media_type)

        return max(candidates, key=rank, default=None)


def _reads(extractor: Extractor, media_type: str) -> bool:
    listed = extractor.info.media_types
    return media_type in listed or media_type.partition("/")[0] + "/*" in listed
