"""One module per model family. A module names its family `FAMILY`."""
