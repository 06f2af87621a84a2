"""Who may read the text that a stale asset keeps."""

from kontextual.model.item import Permissions

EVERYONE = "everyone"


def narrowed(present: Permissions, earlier: Permissions) -> Permissions:
    """The present permissions, for only those readers who could read the file before too.

    The file may have been given a password, and then been opened to all.
    """
    now, before = present.readers, earlier.readers
    if now is None or before is None:
        readers = None
    elif EVERYONE in before or EVERYONE in now:
        readers = now if EVERYONE in before else before
    else:
        readers = tuple(principal for principal in now if principal in before)
    return Permissions(present.owner, present.group, present.mode, readers)
