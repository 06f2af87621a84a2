"""Which URI each member gets. Those that share a name are `a.eml`, `a.eml;2` and so on.

A member keeps the number that it had, and with it its asset, whatever becomes of the others.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct


class Marks(Struct, frozen=True, gc=False):
    """What a member is known by: each of `contents` says what it holds, and `key` which it is."""

    contents: tuple[str, ...]
    key: str = ""


class Former(Struct, frozen=True, gc=False):
    """A member that had this name before."""

    uri: str
    marks: Marks
    is_live: bool


def member_uris(
    members: Sequence[tuple[str, Marks]], former: Callable[[str], Sequence[Former]]
) -> list[str]:
    """Each member comes with its URI without a number. `former` gives those that had that."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, (plain, _) in enumerate(members):
        places[plain].append(place)
    uris = [plain for plain, _ in members]
    for plain, group in places.items():
        if (earlier := former(plain)) or len(group) > 1:
            chosen = _choose(plain, [members[place][1] for place in group], earlier)
            for place, uri in zip(group, chosen, strict=True):
                uris[place] = uri
    return uris


def _choose(plain: str, members: list[Marks], earlier: Sequence[Former]) -> list[str]:
    """The same content counts first, then the same key, and then the order."""
    ranked = sorted(earlier, key=lambda old: (not old.is_live, len(old.uri), old.uri))
    free = {old.uri: old for old in ranked}
    uris = [""] * len(members)

    def match(new: Callable[[Marks], Sequence[str]], old: Callable[[Marks], Sequence[str]]) -> None:
        candidates: dict[str, list[str]] = defaultdict(list)
        for former in reversed(free.values()):
            for mark in old(former.marks):
                candidates[mark].append(former.uri)
        for place, marks in enumerate(members):
            for mark in filter(None, new(marks)):
                while not uris[place] and candidates.get(mark):
                    if taken := free.pop(candidates[mark].pop(), None):
                        uris[place] = taken.uri

    match(lambda new: new.contents, lambda old: old.contents)
    match(lambda new: [new.key], lambda old: [old.key])
    # One that was edited takes a place that is left, unless the keys show that it is another's.
    match(lambda new: [] if new.key else ["any"], lambda _: ["any"])
    free = {uri: old for uri, old in free.items() if old.is_live}
    match(lambda _: ["any"], lambda old: [] if old.key else ["any"])
    used, number = {old.uri for old in earlier}, 0
    for place in range(len(uris)):
        while not uris[place]:
            number += 1
            uri = plain if number == 1 else f"{plain};{number}"
            uris[place] = "" if uri in used else uri
    return uris
