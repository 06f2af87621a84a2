"""The bounds on what one file may cost."""

from msgspec import Struct

from kontextual.model.errors import ExtractionError

MIB = 1024 * 1024


class Limits(Struct, frozen=True, kw_only=True):
    """Sizes are in bytes and `timeout` in seconds. The last three bound containers."""

    max_size: int = 256 * MIB
    max_memory: int = 4096 * MIB
    timeout: float = 300.0
    max_depth: int = 5
    max_members: int = 10_000
    max_expanded_size: int = 1024 * MIB

    def check_container(self, members: int, expanded_size: int) -> None:
        """Refuse a container that holds too many members or unpacks to too many bytes."""
        if members > self.max_members:
            message = f"It holds more than {self.max_members:,} members (max_members)."
            raise ExtractionError("source.too_large", message)
        if expanded_size > self.max_expanded_size:
            message = f"It unpacks to over {self.max_expanded_size:,} bytes (max_expanded_size)."
            raise ExtractionError("source.too_large", message)
