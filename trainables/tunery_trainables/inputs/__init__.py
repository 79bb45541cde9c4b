"""From a table's cells to examples, and edits that keep their spans."""
