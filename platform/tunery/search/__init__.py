"""What to try next, and whether it fits the time. Nothing here needs Ray."""
