"""The ledger: schema, migrations and queries. All of its SQL lives in this package."""
