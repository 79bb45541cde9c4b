"""MLflow: a mirror of each run folder, and the registry of promoted models."""

import os

# MLflow reads these as it is imported, and would otherwise call its makers and GitHub.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
