"""What the readers of several formats share. Import these modules only when extracting."""
