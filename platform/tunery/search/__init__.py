"""The search: what to try, and running it on Ray Tune."""
