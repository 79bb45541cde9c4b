"""One module per transform. A module names its transform `TRANSFORM`."""
