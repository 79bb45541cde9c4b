"""Model families, training and prediction. Nothing here needs Ray, Optuna or MLflow."""
