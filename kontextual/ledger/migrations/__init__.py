"""The ledger's tables. Each module makes one schema version; a released one is never edited."""
