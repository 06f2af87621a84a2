"""The index, which follows the change feed, and the questions that it answers."""
