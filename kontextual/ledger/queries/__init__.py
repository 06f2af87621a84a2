"""What the ledger is asked and told, in SQL that both databases understand."""
