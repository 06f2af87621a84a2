"""When missing files look like an accident rather than like tidying."""

from collections.abc import Sequence

from kontextual.model.uri import is_within, to_path

TIDYING = 10  # So many files may always go at once, unless that empties the root.


def hold(
    lost: list[str], *, known: int, root_is_empty: bool, lost_mounts: Sequence[str]
) -> tuple[list[str], str]:
    """Those of the `lost` files whose deletion must wait for the user's word, and why.

    `known` is how many files the source had.
    """
    if root_is_empty:
        return lost, "it is empty"
    unmounted = [uri for uri in lost if any(is_within(uri, mount) for mount in lost_mounts)]
    others = len(lost) - len(unmounted)
    if others > TIDYING and 2 * others > known - len(unmounted):
        return lost, "most of its files are missing"
    return (
        unmounted,
        f"{', '.join(map(to_path, lost_mounts))} is no longer mounted, or followed as a link",
    )
