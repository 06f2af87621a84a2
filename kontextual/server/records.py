"""Send the workspace's records as they are, and describe them truly in the OpenAPI document."""

from typing import Annotated, Any

from fastapi import FastAPI, Query
from fastapi.openapi.utils import get_openapi
from msgspec import Struct, json
from starlette.responses import Response

from kontextual.model.diagnostic import Diagnostic

LONGEST_PAGE = 1000  # Records.
LARGEST_NUMBER = 2**31 - 1  # Every database can compare with it.
Limit = Annotated[int, Query(ge=1, le=LONGEST_PAGE)]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Place = Annotated[str | None, Query(description="A folder or file, as a path or a URI.")]
FileType = Annotated[str | None, Query(description="An extension or a media type.")]
Responses = dict[int | str, dict[str, Any]]
_REFERENCE = "#/components/schemas/{name}"
_components: dict[str, Any] = {}


class Error(Struct):
    error: Diagnostic


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.encode(content)


def schema_of(shape: Any) -> dict[str, Any]:
    (schema,), components = json.schema_components([shape], ref_template=_REFERENCE)
    _components.update(components)
    return schema


def gives(shape: Any, status: int | str = 200, description: str = "Done.") -> Responses:
    content = {Json.media_type: {"schema": schema_of(shape)}}
    return {status: {"description": description, "content": content}}


def gives_bytes(media_type: str) -> Responses:
    return {200: {"description": "Done.", "content": {media_type: {}}}}


ERRORS = gives(Error, "4XX", "The request is refused.") | gives(Error, "5XX", "It cannot be done.")


def describe(app: FastAPI, prefix: str) -> dict[str, Any]:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        servers=[{"url": prefix}] if prefix else None,
    )
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | _components
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}
