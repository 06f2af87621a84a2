"""The hooks through which plugins, built-in or not, offer their parts."""

import pluggy

hookspec = pluggy.HookspecMarker("kontextual")
hookimpl = pluggy.HookimplMarker("kontextual")
