"""What families and transforms subclass."""
