"""Paths and names. Here they need next to nothing; `windows/paths.py` says what each is for."""

import os

IGNORES_CASE = False
name_to_bytes = os.fsencode
name_from_bytes = os.fsdecode
absolute = os.path.abspath


def allowed_name(name: str) -> str:
    return name


def unlimited(path: str) -> str:
    return path


def resolved(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def as_spelled(path: str) -> str:
    return path


def split_for_uri(path: str) -> tuple[str, str]:
    return "", path


def path_from_uri(text: str) -> str:
    return text
