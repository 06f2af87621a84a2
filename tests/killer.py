"""Run the command line and kill it at a call: killer.py 'after module:Class.name N' ARG..."""

import importlib
import inspect
import itertools
import sys

import psutil

from kontextual.cli import main

moment, target, *nth = sys.argv.pop(1).split()
module, _, path = target.partition(":")
owner = importlib.import_module(
    module if module.startswith("kontextual") else f"kontextual.{module}"
)
*classes, name = path.split(".")
for part in classes:
    owner = getattr(owner, part)
original, calls = getattr(owner, name), itertools.count(1)


def deadly(*arguments, **keywords):
    is_due = next(calls) == int(nth[0] if nth else 1)
    result = None if is_due and moment == "before" else original(*arguments, **keywords)
    if is_due:
        psutil.Process().kill()
    return result


def deadly_steps(*arguments, **keywords):
    is_due = next(calls) == int(nth[0] if nth else 1)
    if not (is_due and moment == "before"):
        yield from original(*arguments, **keywords)
    if is_due:
        psutil.Process().kill()


setattr(owner, name, deadly_steps if inspect.isgeneratorfunction(original) else deadly)
main()
