"""What is predicted: one module per kind of problem."""
