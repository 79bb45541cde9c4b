"""The published files: from the user's folder, from the cache, or from their pinned addresses."""

import hashlib
import os
import tempfile
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from platformdirs import user_cache_path

from tunery.data.delimited import read_delimited
from tunery.data.settings import ReadOptions
from tunery_trainables.errors import InputError

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30


def data_folder() -> Path:
    chosen = os.environ.get("TUNERY_DATA")
    return Path(chosen).expanduser() if chosen else user_cache_path("tunery") / "data"


@dataclass(frozen=True)
class Upstream:
    """Files at one commit of a repository."""

    folder: str  # within the data folder
    address: str  # owner/repository/commit/path
    checksums: Mapping[str, str]  # SHA-256, by file name
    by_hand: tuple[str, ...] = ()  # files that cannot be downloaded, and are used if the user has put them there

    def fetch(self, name: str) -> Path:
        path = data_folder() / self.folder / name
        url = f"{HOST}/{quote(self.address)}/{name}"
        if not path.exists():
            self._download(url, path)
        elif not self._is_intact(name, path.read_bytes()):
            raise InputError(f"{path} is not the published file: its checksum differs. Replace it with {url}")
        return path

    def present(self) -> list[Path]:
        files = (data_folder() / self.folder / name for name in (*self.checksums, *self.by_hand))
        return list(filter(Path.exists, files))

    def table(self, name: str, delimiter: str, header: bool = True) -> pd.DataFrame:
        return read_published(self.fetch(name), delimiter, header)

    def _is_intact(self, name: str, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.checksums[name]

    def _download(self, url: str, path: Path) -> None:
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                content = response.read()
            if not self._is_intact(path.name, content):
                raise OSError("its checksum differs")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
                draft = Path(drafts) / path.name
                draft.write_bytes(content)
                draft.replace(path)
        except (OSError, HTTPException) as error:
            raise InputError(
                f"Cannot download {url} ({error}). Put that file at {path}, "
                f"or set TUNERY_DATA to a folder that holds {self.folder}/{path.name}."
            ) from None


def read_published(path: Path, delimiter: str, header: bool) -> pd.DataFrame:
    """In every published TSV file quotes are plain text."""
    options = ReadOptions(delimiter=delimiter, header=header, quotes=delimiter != "\t", encoding="utf-8-sig")
    return pd.concat(read_delimited(path, options, (), 100_000), ignore_index=True)
