"""The job manager: scans, workers, batches, watching and flows."""
