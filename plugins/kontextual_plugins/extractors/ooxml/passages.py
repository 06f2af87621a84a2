"""`Passage`, under the name by which the spreadsheet readers import it."""

from kontextual_plugins.extractors.common.passages import Passage

__all__ = ["Passage"]
