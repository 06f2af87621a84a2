"""The two databases that can hold a ledger, behind one interface."""
