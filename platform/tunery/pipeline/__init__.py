"""A run's stages: preparation, supervision of the search, and conclusion."""
