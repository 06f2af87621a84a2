"""What plugins implement, how they are found, and which of them reads a file."""
