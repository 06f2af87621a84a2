import os
import sys

# `python -m` puts the current folder on the import path, where a user's json.py would be run.
if not sys.flags.safe_path and sys.path[0] in ("", os.getcwd()):
    del sys.path[0]

from kontextual.cli import main

main()
