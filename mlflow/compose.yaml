# MLflow on PostgreSQL, with artifacts in an S3-compatible store. Only MLflow's port is published, on loopback.
# Secrets come from the environment; see docs/mlflow.md.
name: tunery-mlflow

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: mlflow
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set S3_SECRET_KEY}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0, -master.telemetry=false]
    environment: *s3-keys
    volumes: [artifacts:/data]
    networks: [storage]

  bucket:
    build: .
    command:
      - python
      - -c
      - |
        import boto3, botocore.config
        s3 = boto3.client("s3", endpoint_url="http://s3:8333", config=botocore.config.Config(retries={"max_attempts": 9}))
        if "mlflow" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="mlflow")
    environment: *s3-keys
    networks: [storage]
    depends_on: [s3]

  mlflow:
    build: .
    restart: unless-stopped
    environment:
      <<: *s3-keys
      PGPASSWORD: ${POSTGRES_PASSWORD}
      MLFLOW_BACKEND_STORE_URI: postgresql://mlflow@postgres/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: s3://mlflow
      MLFLOW_S3_ENDPOINT_URL: http://s3:8333
      MLFLOW_HOST: 0.0.0.0 # inside the container; `ports` decides who reaches it
      # These are passed on only where they are set. The first one turns the login on.
      MLFLOW_AUTH_ADMIN_PASSWORD:
      MLFLOW_FLASK_SERVER_SECRET_KEY:
      MLFLOW_SERVER_ALLOWED_HOSTS:
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:
    ports: ["${MLFLOW_HOST:-127.0.0.1}:${MLFLOW_PORT:-5000}:5000"]
    networks: [default, storage]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

networks:
  storage: {internal: true}

volumes:
  database:
  artifacts:
