"""The tokens with which readers ask the server: `Workspace.tokens`."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence

from kontextual import system
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import tokens
from kontextual.ledger.queries.tokens import Reader
from kontextual.model.diagnostic import valid
from kontextual.model.errors import KontextualError
from kontextual.rules.access import caller_of

_NAME = re.compile(r"\w[\w .@+-]{0,63}")
# The prefix lets a scanner for leaked secrets know it. The id that follows is no secret.
_TOKEN = re.compile(r"ktx_([0-9a-f]{12})[0-9a-f]{48}")


class Tokens:
    def __init__(self, db: Database) -> None:
        self._db = db

    def create(self, name: str, principals: Sequence[str] = ()) -> str:
        """A token that reads what one of `principals` may. It is given only this once."""
        if not _NAME.fullmatch(name):
            hint = "Use up to 64 letters, digits, spaces and . @ + - _"
            raise KontextualError("config.invalid", f"A token cannot be named {name!r}.", hint)
        names = [principals] if isinstance(principals, str) else principals
        caller_of(names, system.accounts.principals_of)  # A mistyped user is an error now.
        token = new_token()
        if not tokens.add(self._db, token[4:16], digest_of(token), name, list(map(valid, names))):
            hint = f"Choose another name, or run `kontextual tokens revoke {name}` first."
            raise KontextualError("token.exists", f"There is a token {name} already.", hint)
        return token

    def readers(self) -> list[Reader]:
        return tokens.readers(self._db)

    def revoke(self, name: str) -> None:
        """It fails from the next request on, on every server of this workspace."""
        if not tokens.remove(self._db, valid(name)):
            hint = "`kontextual tokens list` shows the tokens."
            raise KontextualError("token.not_found", f"There is no token {name}.", hint)

    def holder(self, token: str) -> Reader | None:
        shape = _TOKEN.fullmatch(token)
        found = tokens.find(self._db, shape[1]) if shape else None
        return found[1] if found and hmac.compare_digest(found[0], digest_of(token)) else None


def new_token() -> str:
    return "ktx_" + secrets.token_hex(30)


def digest_of(token: str) -> str:
    """A token is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
