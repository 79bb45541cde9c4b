"""What to try next: one module per policy. `planner` chains them."""
