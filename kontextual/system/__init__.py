"""The one interface to the operating system: processes, limits, locks, accounts and paths.

`posix/` and `windows/` have the same modules with the same names in them. mypy checks every caller
against both.
"""

import sys

from kontextual.system.machine import cores, load_cpp_runtime, share_heap

if sys.platform == "win32":
    from kontextual.system.windows import accounts, children, console, files, paths
else:
    from kontextual.system.posix import accounts, children, console, files, paths

__all__ = [
    "accounts",
    "children",
    "console",
    "cores",
    "files",
    "load_cpp_runtime",
    "paths",
    "share_heap",
]
