"""The package that `kontextual plugins new` writes."""

import re
from collections.abc import Container
from pathlib import Path
from string import Template

from kontextual.model.errors import KontextualError

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "$package"
version = "0.1.0"
description = "A kontextual extractor for $extension files"
requires-python = ">=3.11"
# Install kontextual first: it is in no package registry, where anyone could claim its name.
dependencies = []

[project.entry-points.kontextual]
"$name" = "$module"

[tool.hatch.build.targets.wheel]
only-include = ["$module.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
""",
    "$module.py": '''\
"""Read $extension files."""

from kontextual import (
    DocumentBuilder,
    ExtractorInfo,
    Locator,
    NormalizedDocument,
    Source,
    hookimpl,
)


class Extractor:
    info = ExtractorInfo(
        name="$name",
        version="1",  # Raise it to have the files extracted again.
        media_types=("application/x-$name",),
        extensions=("$extension",),
        depth="structure",
    )

    def extract(self, source: Source) -> NormalizedDocument:
        """Import your parser here. On bad input, raise `kontextual.ExtractionError`."""
        document = DocumentBuilder(source, self.info)
        for number, line in enumerate(source.text().splitlines(), 1):
            place = Locator(lines=(number, number))
            if line.startswith("= "):
                document.heading(line[2:], locator=place)
            else:
                document.paragraph(line, place)
        return document.build()


@hookimpl
def kontextual_extractors() -> list[Extractor]:
    return [Extractor()]
''',
    "sample$extension": "= A sample\nReplace this file with a real one of your format.\n",
    "tests/test_$module.py": """\
from pathlib import Path

from kontextual import Source
from kontextual.testing import check_extractor
from $module import Extractor

SAMPLE = Path(__file__).parent.parent / "sample$extension"


def test_it_keeps_the_contract():
    check_extractor(Extractor(), SAMPLE)


def test_it_finds_the_heading():
    document = Extractor().extract(Source(SAMPLE.read_bytes(), "application/x-$name"))
    assert [section.heading for section in document.sections] == ["A sample"]
""",
    "README.md": """\
# $package

A kontextual extractor for `$extension` files. With kontextual installed:

    pip install -e . pytest
    pytest
    kontextual extract sample$extension
""",
}


def write_plugin(name: str, extension: str, taken: Container[str]) -> Path:
    """Write the folder `name`, and give the path of its sample."""
    extension = "." + extension.lstrip("*.").lower()
    if not re.fullmatch(r"[A-Za-z](?:[\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise _refusal(f"{name} cannot be a plugin's name.", "Use letters, digits, - and _.")
    if not re.fullmatch(r"\.[\w+-]{1,24}", extension, re.ASCII):
        raise _refusal(f"{extension} is not a file extension.", "Give one such as .xyz.")
    if name in taken or Path(name).exists():
        raise _refusal(f"There is a plugin or a folder {name} already.", "Choose another name.")
    package = "kontextual-" + re.sub("^kontextual[-_]", "", name)
    module = package.replace("-", "_").lower()
    words = {"name": name, "extension": extension, "package": package, "module": module}
    for path, text in _FILES.items():
        target = Path(name, Template(path).substitute(words))
        target.parent.mkdir(exist_ok=True)
        target.write_text(Template(text).substitute(words), encoding="utf-8")
    return Path(name, f"sample{extension}")


def _refusal(message: str, hint: str) -> KontextualError:
    return KontextualError("plugin.invalid_name", message, hint)
