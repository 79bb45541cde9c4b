"""The `tunery` command. Commands parse, call the API and print; each imports only what it needs."""

import signal
import sys
from pathlib import Path

from tunery.common.errors import InputError, PromotionRefused, RunFailed
from tunery.common.terminal import printable

EXIT_CODES = {InputError: 2, PromotionRefused: 3, RunFailed: 1, OSError: 1}


def main() -> None:
    from tunery.cli.app import app

    sys.path.append(str(Path.cwd()))  # for plug-ins; last, so that it shadows nothing
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is a Ctrl-C
    try:
        app(prog_name="tunery")
    except tuple(EXIT_CODES) as error:
        print(
            f"{'Refused' if isinstance(error, PromotionRefused) else 'Error'}: {printable(str(error))}", file=sys.stderr
        )
        sys.exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))
