"""Every fault as a diagnostic with a fitting status."""

from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from kontextual.model.diagnostic import Diagnostic, diagnose, printable
from kontextual.model.errors import KontextualError

INVALID = "request.invalid"
# By a diagnostic's code, or else by either half of it. Any other is a conflict with the state.
_STATUS = {
    "not_found": 404,
    "ambiguous": 400,
    "config": 400,
    "source.credentials": 400,
    "feed.cursor_unknown": 400,
    "feed.cursor_pruned": 410,
    "too_large": 413,
    "format": 415,
    "extraction": 422,
    "validation": 422,
    "workspace.read_only": 409,
    "workspace.busy": 409,
    "workspace.full": 507,
    "workspace": 503,
    "unavailable": 503,
    "worker": 503,
}
_PLAIN = {
    404: diagnose("request.not_found", "There is no such page.", "/openapi.json lists the routes."),
    405: diagnose(INVALID, "This route does not take that method.", "See /openapi.json."),
}
BUG = diagnose("server.bug", "The server met a fault of its own.", "Its log has the details.")


class Refusal(HTTPException):
    """A fault of the request itself, and not of what it asks the workspace for."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        hint: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.diagnostic = diagnose(code, message, hint, retriable=status == 429)


def judge(error: Exception) -> tuple[int, Diagnostic]:
    match error:
        case Refusal():
            return error.status_code, error.diagnostic
        case KontextualError(diagnostic=found):
            kind, _, cause = found.code.partition(".")
            return _STATUS.get(found.code) or _STATUS.get(cause) or _STATUS.get(kind, 409), found
        case HTTPException(status_code=status):
            return status, _PLAIN.get(status) or diagnose(INVALID, printable(error.detail))
        case RequestValidationError():
            first = error.errors()[0]
            name = next((str(part) for part in first["loc"][1:] if isinstance(part, str)), "body")
            message = printable(f"`{name}` is wrong. {first['msg']}.")
            return 400, diagnose(INVALID, message, "/openapi.json describes each route.")
    return 500, BUG
