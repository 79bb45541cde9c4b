#!/usr/bin/env bash
# An MLflow server for a team. Every setting and secret comes from the environment; see docs/mlflow.md.
set -euo pipefail

: "${MLFLOW_BACKEND_STORE_URI:?set it to postgresql://USER@HOST/DATABASE, with the password in PGPASSWORD}"
: "${MLFLOW_ARTIFACTS_DESTINATION:?set it to s3://BUCKET, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY}"
export MLFLOW_HOST="${MLFLOW_HOST:-127.0.0.1}" MLFLOW_PORT="${MLFLOW_PORT:-5000}" MLFLOW_WORKERS="${MLFLOW_WORKERS:-2}"
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI="" MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
# SQLAlchemy's default driver depends on its version.
MLFLOW_BACKEND_STORE_URI="${MLFLOW_BACKEND_STORE_URI/#postgresql:/postgresql+psycopg2:}"

if [ -z "${MLFLOW_AUTH_ADMIN_PASSWORD:-}" ]; then
  exec mlflow server "$@"
fi

: "${MLFLOW_FLASK_SERVER_SECRET_KEY:?a login needs it; make one with: openssl rand -hex 32}"
MLFLOW_AUTH_CONFIG_PATH=$(mktemp) # readable by its owner only
export MLFLOW_AUTH_CONFIG_PATH
cat >"$MLFLOW_AUTH_CONFIG_PATH" <<INI
[mlflow]
database_uri = ${MLFLOW_BACKEND_STORE_URI//%/%%}
admin_username = admin
# Every user with a login may add to every experiment and model, but delete only their own.
default_permission = EDIT
# A sweep makes thousands of requests, and checking a password is slow by design.
auth_cache_ttl_seconds = 60
INI
exec mlflow server --app-name basic-auth "$@"
