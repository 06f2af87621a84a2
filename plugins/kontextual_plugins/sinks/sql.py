"""Documents and chunks in the user's own database, with the receipt in the same transaction."""

import math
from collections.abc import Mapping
from typing import Any

from kontextual import Publication, Receipt, SinkInfo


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

    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        from kontextual_plugins.sinks.tables import transaction

        with transaction(settings) as tables:
            return tables.receipt(publication) or tables.apply(publication)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        from kontextual_plugins.sinks.tables import transaction

        with transaction(settings) as tables:
            return tables.receipt(publication)
