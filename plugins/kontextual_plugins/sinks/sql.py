"""Documents and chunks in the user's own database, with the receipt in the same transaction."""

import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from kontextual import Publication, Receipt, SinkInfo


class Settings(msgspec.Struct):
    url: str
    password_env: str | None = None
    prefix: str = "kontextual_"
    max_chars: Annotated[int, msgspec.Meta(ge=1)] = 2000


class Sql:
    info = SinkInfo(
        name="sql",
        version="1",
        required=("url",),
        optional=("password_env", "prefix", "max_chars"),
        atomic_receipt=True,
        visible_receipts=True,
        retention_days=math.inf,
    )

    def check(self, settings: Mapping[str, Any]) -> None:
        checked = msgspec.convert(settings, Settings)
        if not re.match(r"[\w+]+://", checked.url):
            raise ValueError("the sink's `url` must be one such as sqlite:///index.db")

    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        from kontextual_plugins.sinks.tables import transaction

        with transaction(msgspec.convert(settings, Settings)) as tables:
            return tables.receipt(publication) or tables.apply(publication)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        from kontextual_plugins.sinks.tables import transaction

        with transaction(msgspec.convert(settings, Settings)) as tables:
            return tables.receipt(publication)
