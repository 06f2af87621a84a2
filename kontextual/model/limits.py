"""The bounds on what one file may cost."""

from msgspec import Struct
from msgspec.structs import replace

from kontextual.model.errors import ExtractionError

MIB = 1024 * 1024
# What a listed container may hold for its size. Real ones stay far below, and bombs far above.
BYTES_A_MEMBER = 64
EXPANSION = 100


class Limits(Struct, frozen=True, kw_only=True):
    """Sizes are in bytes and `timeout` in seconds. The last three bound containers."""

    max_size: int = 256 * MIB
    max_memory: int = 4096 * MIB
    timeout: float = 300.0
    max_depth: int = 5
    max_members: int = 10_000
    max_expanded_size: int = 1024 * MIB

    def for_listing(self, size: int) -> "Limits":
        """For a listed container of `size` bytes. A limit that the user has lowered stays."""
        usual = Limits()
        grown = {"max_members": size // BYTES_A_MEMBER, "max_expanded_size": size * EXPANSION}
        for name, most in grown.items():
            own = getattr(self, name)
            grown[name] = own if own < getattr(usual, name) else max(own, most)
        return replace(self, **grown)

    def time_to_stream(self, size: int) -> float:
        """Seconds to go through a container: `timeout` for each default `max_size` of it."""
        return self.timeout * max(1, size / Limits().max_size)

    def check_container(self, members: int, expanded_size: int) -> None:
        """Refuse a container that holds too many members or unpacks to too many bytes."""
        if members > self.max_members:
            message = f"It holds more than {self.max_members:,} members (max_members)."
            raise ExtractionError("source.too_large", message)
        if expanded_size > self.max_expanded_size:
            message = f"It unpacks to over {self.max_expanded_size:,} bytes (max_expanded_size)."
            raise ExtractionError("source.too_large", message)
