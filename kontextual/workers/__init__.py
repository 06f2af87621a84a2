"""Worker processes, here or on a cluster, and the pool that shares them among jobs."""
