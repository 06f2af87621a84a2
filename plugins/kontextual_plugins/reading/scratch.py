"""A temporary folder, for the libraries and programs that take only a path."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# A worker that passes a limit is killed, and cannot tidy up. So a process outside its group does:
# its input closes when the work is done, and also when the worker dies.
_JANITOR = """
import glob, os, shutil, sys
sys.stdin.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)
for pattern in sys.argv[2:]:
    for path in glob.glob(pattern):
        os.unlink(path)
"""


@contextmanager
def scratch_folder(strays: Callable[[Path], Iterable[Path]] = lambda _: ()) -> Iterator[Path]:
    """A private folder that goes even after a kill. `strays` match files that go with it."""
    folder = Path(tempfile.gettempdir(), f"kontextual-{os.urandom(8).hex()}").resolve()
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _JANITOR, folder, *strays(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        folder.mkdir(0o700)
        yield folder
