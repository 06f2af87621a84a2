"""Call the hooks through pluggy, so that its wrappers and its ordering work.

One plugin's exception would end a hook's whole call, and its results do not say who gave what. So
pluggy is handed a stand-in for each plain implementation, which notes both.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

import pluggy

from kontextual.plugin import hookspecs
from kontextual.plugin.origins import Origin

Report = Callable[[Origin, BaseException], None]


class Hooks:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._manager = pluggy.PluginManager("kontextual")
        self._manager.add_hookspecs(hookspecs)
        self._known = [name for name in dir(hookspecs) if name.startswith("kontextual_")]
        self._origins: dict[int, Origin] = {}  # Of each part and each wrapper, by its identity.

    def register(self, origin: Origin, plugin: object) -> None:
        """Raises if it is no plugin."""
        marked = {
            name: options
            for name in dir(plugin)
            if (options := self._manager.parse_hookimpl_opts(plugin, name)) is not None
        }
        if not marked:
            raise TypeError("it has no function marked with @hookimpl")
        for name, options in marked.items():
            hook, function = options.get("specname") or name, getattr(plugin, name)
            if hook not in self._known and not options.get("optionalhook"):
                raise TypeError(f"{hook} is not a hook; the hooks are {', '.join(self._known)}")
            if not (options.get("wrapper") or options.get("hookwrapper")):
                function = hookspecs.hookimpl(**options)(self._guarded(origin, hook, function))
            stand_in = SimpleNamespace(**{name: function})
            self._origins[id(stand_in)] = origin
            self._manager.register(stand_in)

    def call(self, hook: str) -> list[tuple[Origin, Any]]:
        """The parts on offer, the most preferred last. A broken wrapper is left out."""
        wrappers = [
            implementation.plugin
            for implementation in getattr(self._manager.hook, hook).get_hookimpls()
            if implementation.wrapper or implementation.hookwrapper
        ]
        while True:
            try:
                offers = getattr(self._manager.hook, hook)()
                parts = [part for offer in reversed(offers) for part in offer]
            except (Exception, SystemExit) as error:
                culprit = next(self._failing(hook, wrappers), wrappers[-1])
                self._report(self._origins[id(culprit)], error)
                self._manager.unregister(culprit)
                wrappers = [wrapper for wrapper in wrappers if wrapper is not culprit]
                continue
            # A part that no implementation gave is a wrapper's.
            return [(self._origins.get(id(p)) or self._origins[id(wrappers[-1])], p) for p in parts]

    def _failing(self, hook: str, wrappers: list[Any]) -> Iterator[Any]:
        for wrapper in wrappers:
            others = [other for other in wrappers if other is not wrapper]
            try:
                [list(offer) for offer in self._manager.subset_hook_caller(hook, others)()]
            except (Exception, SystemExit):
                yield wrapper

    def _guarded(self, origin: Origin, hook: str, function: Any) -> Callable[[], list[Any]]:
        @cache  # A hook is called again if a wrapper fails, and a part may be costly to make.
        def offer() -> list[Any]:
            try:
                given = function()
                if not (isinstance(given, list | tuple) or inspect.isgenerator(given)):
                    raise TypeError(f"{hook} must return a list, not {type(given).__name__}")
                parts = list(given)
            except (Exception, SystemExit) as error:
                self._report(origin, error)
                return []
            self._origins |= dict.fromkeys(map(id, parts), origin)
            return parts

        return lambda: list(offer())
