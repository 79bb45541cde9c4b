"""What the training loop optimises: one module per objective."""
