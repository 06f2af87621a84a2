"""What an operator does to a workspace as a whole: back it up, erase from it, move its sources."""
