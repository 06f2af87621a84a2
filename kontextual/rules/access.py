"""What a caller may see of an asset."""

from collections.abc import Callable, Iterable

from kontextual.model.diagnostic import valid
from kontextual.model.errors import KontextualError
from kontextual.rules.identity import Copy
from kontextual.rules.readers import EVERYONE

Caller = frozenset[str] | None  # The principals that they hold; None for no restriction.


def readable(copies: Iterable[Copy], caller: Caller) -> list[Copy]:
    """Any one principal grants reading. A copy whose readers are unknown is granted to nobody."""
    if caller is None:
        return list(copies)
    return [copy for copy in copies if not caller.isdisjoint(copy.permissions.readers or ())]


def caller_of(
    principals: Iterable[str] | None, local_user: Callable[[str], list[str] | None]
) -> Caller:
    """A bare name is that local user, with their groups. Every caller also holds `everyone`."""
    if principals is None:
        return None
    held = {EVERYONE}
    for name in [principals] if isinstance(principals, str) else principals:
        if ":" in name or name == EVERYONE:
            held.add(valid(name).replace("\0", "\\0"))
        elif found := local_user(name):
            held.update(found)
        else:
            hint = "Name a local user, or a principal such as user:NAME or group:NAME."
            raise KontextualError("config.invalid", f"This machine has no user {name!r}.", hint)
    return frozenset(held)
