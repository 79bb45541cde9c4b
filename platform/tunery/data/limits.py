"""Sizes far above real use. Past them the input is a mistake, and a quick refusal beats a long wait."""

MAX_CELL_CHARACTERS = 10_000_000
MAX_CLASSES = 10_000
MAX_FILE_BYTES = 8 * 2**30  # of a file that is read whole; prediction streams files of any size
