"""The two places that a model can be promoted from."""

from mlflow import MlflowClient

from tunery.common.errors import PromotionRefused
from tunery.data.settings import ReadOptions
from tunery.store.run_folder import RunFolder
from tunery.tracking.artifacts import download, find_ensemble, source_of
from tunery.tracking.gate import Rows
from tunery.tracking.mirror import Mirror
from tunery_trainables.model import Model


class InFolder:
    def __init__(self, client: MlflowClient, run: RunFolder, task: str | None) -> None:
        self.client, self.run, self.task = client, run, run.task(task)
        self.task.require_outcome()
        self.model = Model(self.task.model)

    def test_rows(self) -> Rows | None:
        data = self.task.data
        if not self.task.has_test_labels:
            return None
        groups = [example.group for example in data.examples("test")]
        return Rows(data.table("test"), data.label, ReadOptions(decimal=self.task.settings.decimal), groups=groups)

    def runs(self) -> tuple[str, str]:
        """The sweep's and the ensemble's, in MLflow."""
        mirror = Mirror(self.run, self.client)
        mirror.sync()
        return mirror.sweep_id(), mirror.ensemble_id(self.task.name, self.model.manifest["id"])


class InMlflow:
    def __init__(self, client: MlflowClient, address: str, task: str | None) -> None:
        self.ensemble = find_ensemble(client, address, task)
        self.model = download(client, source_of(self.ensemble))

    def test_rows(self) -> Rows | None:
        raise PromotionRefused(
            "MLflow holds no rows to compare the two models on. Give the sweep's own data or test file with --data: "
            "the rows that either model has seen are left out."
        )

    def runs(self) -> tuple[str, str]:
        return self.ensemble.data.tags["mlflow.parentRunId"], self.ensemble.info.run_id
