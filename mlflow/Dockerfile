FROM python:3.12-slim
RUN pip install --no-cache-dir "mlflow[auth]>=3.19,<3.20" psycopg2-binary boto3
COPY start.sh /usr/local/bin/start-mlflow
RUN useradd --create-home mlflow
USER mlflow
WORKDIR /home/mlflow
CMD ["start-mlflow"]
