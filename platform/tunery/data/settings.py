"""What a user can say about their data. Each field is a sweep key, and each scalar one a flag."""

import codecs
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

NO_DELIMITER = NO_SPLIT = "none"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
TABLE_FIELDS = ("data", "validation", "test", "unlabelled")
FILE_FIELDS = (*TABLE_FIELDS, "labels", "validation_labels", "test_labels")
DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
YAML_SUFFIXES = (".yaml", ".yml")
PARQUET_SUFFIXES = (".parquet", ".pq")
ARROW_SUFFIXES = (".feather", ".arrow", ".arrows", ".ipc")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (
    *DELIMITED_SUFFIXES,
    *JSON_SUFFIXES,
    *YAML_SUFFIXES,
    *PARQUET_SUFFIXES,
    *ARROW_SUFFIXES,
    *WORKBOOK_SUFFIXES,
)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Names = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str | int] | str | int)]


def is_hub_name(source: str, base: Path = Path()) -> bool:
    """`hf:NAME`, or an `owner/name` that cannot be a mistyped path."""
    if source.startswith("hf:"):
        return True
    bare = re.fullmatch(r"(\w[\w-]*)/[\w.-]+(:\w+)?", source)
    is_file_name = source.lower().endswith((*TABLE_SUFFIXES, ".txt", ".gz", ".zip"))
    return bare is not None and not is_file_name and not (base / bare[1]).exists()


class ReadOptions(BaseModel):
    """How to read a file. Whatever is left unset is worked out from the file."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    delimiter: str | None = Field(
        default=None, description="The character between cells, `tab`, or `none` for one text per line."
    )
    encoding: str | None = Field(default=None, description="The encoding, if not UTF-8, UTF-16 or Windows-1252.")
    header: bool | None = Field(
        default=None,
        description="Whether a row names the columns. Without one they are column1, column2, ...",
    )
    quotes: bool | None = Field(default=None, description="Whether double quotes enclose cells, or are plain text.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook, by name.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark of a regression target.")
    literal_labels: bool | None = Field(
        default=None, description="Take each label as it is written: as one class, even if it looks like several."
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None or value == NO_DELIMITER:
            return value
        character = _DELIMITER_NAMES.get(value, value)
        if len(character) != 1 or character in '"\r\n':
            raise ValueError("give one character (no quote or line break), `tab` or `none`")
        return character

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            return value and codecs.lookup(value).name
        except LookupError:
            raise ValueError("name an encoding that Python knows, such as utf-8 or cp1251") from None


class DataSettings(ReadOptions):
    """Where a task's rows are, what each column is for, and how the rows are split."""

    data: str | None = Field(
        default=None,
        description="The labelled rows: a file, a Hub data set (hf:owner/name) or a published task.",
    )
    validation: str | None = Field(default=None, description="Validation rows. Default: held out from the data.")
    test: str | None = Field(default=None, description="Test rows, labelled or not. Default: held out from the data.")
    unlabelled: str | None = Field(default=None, description="More rows, without labels, to learn from.")
    labels: str | None = Field(default=None, description="A second file with the data's labels, by id or by line.")
    validation_labels: str | None = Field(default=None, description="A second file with the validation labels.")
    test_labels: str | None = Field(default=None, description="A second file with the test labels.")

    label: str | list[str] | None = Field(
        default=None,
        description="The column to predict, by name or number, or a column of 0 and 1 for each class. Default: label.",
    )
    text: Names = Field(default=[], description="The text columns, which are joined. Default: the one clear choice.")
    pair: str | None = Field(default=None, description="The column with the second text of a pair.")
    options: Names = Field(default=[], description="The option columns of a multiple choice.")
    spans: Names = Field(default=[], description="Columns with a word to find in the text, or to fill its blank.")
    before: str | None = Field(default=None, description="The column with the context before the text.")
    after: str | None = Field(default=None, description="The column with the context after the text.")
    id: str | None = Field(default=None, description="The column that identifies a row, also in a labels file.")
    group: str | None = Field(default=None, description="Rows with one value in this column stay in one split.")
    split: str | None = Field(
        default=None, description="The column that says train, validation or test, or `none`. Default: split."
    )
    time: str | None = Field(default=None, description="A date or number column: the newest rows are held out.")
    time_format: str | None = Field(default=None, description="The form of the time column, such as %d/%m/%Y.")
    slices: Names = Field(default=[], description="Columns whose values each get a score of their own.")
    extras: Names = Field(default=[], description="Training-only columns, for augmentation or finer labels.")
    regression: bool = Field(default=False, description="Predict the label as a number instead of a class.")

    validation_share: float = Field(default=0.15, gt=0, lt=1, description="The share held out for validation.")
    test_share: float = Field(default=0.15, ge=0, lt=1, description="The share held out for the test.")
    split_seed: int = Field(default=0, ge=0, lt=2**32, description="The seed of the split, and of nothing else.")
    near_duplicates: bool = Field(default=True, description="Keep near-duplicate texts in one split.")
    max_rows: int | None = Field(default=None, ge=2, description="Train on a sample of at most this many rows.")

    @field_validator("label")
    @classmethod
    def _one_or_several(cls, value: str | list[str] | None) -> str | list[str] | None:
        if not isinstance(value, list):
            return value
        names = list(dict.fromkeys(value))
        return names if len(names) > 1 else next(iter(names), None)

    @property
    def label_columns(self) -> list[str]:
        """Those that the user named."""
        return [self.label] if isinstance(self.label, str) else self.label or []

    @property
    def label_name(self) -> str:
        """Of the one column that holds the labels once they are read."""
        return self.label if isinstance(self.label, str) and self.label else "label"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave no rows to train on: lower one")
        if len(self.options) == 1:
            raise ValueError("a multiple choice needs at least two options columns")
        if self.options and (self.regression or self.pair):
            raise ValueError("options cannot be combined with regression or pair: remove one")
        if isinstance(self.label, list) and (self.regression or self.options or self.labels):
            raise ValueError("several label columns cannot be combined with regression, options or labels: name one")
        return self

    def resolve_paths(self, base: Path) -> Self:
        """A copy whose files are absolute, taken from `base`. Hub and published names stay as they are."""
        resolved = {}
        for field in FILE_FIELDS:
            if source := getattr(self, field):
                path = base / Path(source).expanduser()
                is_name = is_hub_name(source, base) or re.fullmatch(r"[\w-]+(:\w+)?", source)
                if not is_name or path.is_file():
                    resolved[field] = str(path.absolute())
        return self.model_copy(update=resolved)
