"""The YAML or TOML at the top of a Markdown file, as JSON values."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any

from kontextual import ExtractionError

MAX_VALUES = 100_000
_FENCED = re.compile(r"(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
# A rule, a blank line and a heading open many slide decks. To YAML the heading is a comment.
_RULE_AND_HEADING = re.compile(r"---[ \t]*\n\s*\n#{1,6} ")


def line_count(text: str) -> int:
    """The lines that front matter takes, fences included."""
    found = _FENCED.match(text)
    return found[0].count("\n") if found else 0


def split(text: str) -> tuple[dict[str, Any], str]:
    """The fields, and the text with blank lines in their place.

    What does not parse as a mapping stays in the text, so that nothing is lost.
    """
    found = None if _RULE_AND_HEADING.match(text) else _FENCED.match(text)
    fields = found and _parse(found[1], found[2])
    if not found or not isinstance(fields, dict):
        return {}, text
    return as_json(fields), "\n" * found[0].count("\n") + text[found.end() :]


def _parse(fence: str, content: str) -> object:
    import tomllib

    import yaml

    class Loader(yaml.SafeLoader):
        """PyYAML follows YAML 1.1, where `NO` is false, `01234` is 668 and `12:30` is 750."""

    def as_written(loader: Loader, node: yaml.ScalarNode) -> object:
        value = yaml.SafeLoader.yaml_constructors[node.tag](loader, node)
        return value if str(value).lower() == node.value.lower() else node.value

    for kind in ("bool", "int", "float"):
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", as_written)
    try:
        return tomllib.loads(content) if fence == "+++" else yaml.load(content, Loader)
    except (yaml.YAMLError, ValueError):
        return None


def as_json(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """Dates become ISO 8601. Values are counted, since YAML aliases can multiply them."""
    count = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if count > MAX_VALUES or depth > 100:
            message = f"Its front matter expands to over {MAX_VALUES:,} values or 100 levels."
            raise ExtractionError("source.too_large", message, "Remove its YAML aliases.")
        if isinstance(value, Mapping):
            return {str(key): convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple | set):
            items = sorted(value, key=str) if isinstance(value, set) else value
            return [convert(item, depth + 1) for item in items]
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        return str(value).encode(errors="replace").decode()

    return dict(convert(fields, 0))
