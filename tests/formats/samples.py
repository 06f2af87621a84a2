"""Where the project's own sample files lie. The golden records and the fuzzer start from them."""

from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXTRA = "tests/formats/extra"  # what only the `formats` extra reads
HAS_EXTRA = find_spec("rars") is not None
FOLDERS = [ROOT / "sample_corpus", ROOT / "tests/formats/fixtures", *[ROOT / EXTRA] * HAS_EXTRA]
NO_SAMPLES = ["*.py", "*.pyc", "README.md"]
