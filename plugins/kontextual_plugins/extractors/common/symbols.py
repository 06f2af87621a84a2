from kontextual_plugins.reading.symbols import superscript

__all__ = ["superscript"]
