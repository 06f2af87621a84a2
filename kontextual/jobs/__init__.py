"""The job manager: it claims jobs under leases, runs them and tells subscribers."""
