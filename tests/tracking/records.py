"""What MLflow holds of a run folder."""

from tunery.store.run_folder import RunFolder


def mirrored(client, path, kind=None):
    query = f"tags.`tunery.run` = '{RunFolder(path).id}'"
    runs = client.search_runs([client.get_experiment_by_name("tunery").experiment_id], query)
    return [run for run in runs if kind in (None, run.data.tags["tunery.kind"])]


def snapshot(client, path):
    """Every run's key and state, with every point of its metrics."""

    def points(run):
        histories = {name: client.get_metric_history(run.info.run_id, name) for name in run.data.metrics}
        return {name: sorted((point.step, point.value) for point in history) for name, history in histories.items()}

    found = [(run.data.tags["tunery.key"], run.info.status, points(run)) for run in mirrored(client, path)]
    return sorted(found, key=lambda entry: entry[0])


def files_holding(text, folder):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def strays(folder):
    """What MLflow leaves in the working directory unless it is told otherwise."""
    return [name for name in ("mlruns", "mlflow.db", "mlartifacts") if (folder / name).exists()]
