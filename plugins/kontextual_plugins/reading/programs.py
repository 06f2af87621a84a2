"""Find a program that is installed."""

import os
import shutil


def installed(name: str) -> str | None:
    """Its path. Windows also looks in the current folder, where anyone may have put one."""
    found = shutil.which(name)
    return os.path.abspath(found) if found and os.path.dirname(found) != os.curdir else None
