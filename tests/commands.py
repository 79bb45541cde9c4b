"""Running tunery as a user does."""

import json
import subprocess
import sys
import time

import psutil


def command(*arguments):
    return [sys.executable, "-P", "-m", "tunery", *map(str, arguments)]


def tunery(*arguments, cwd=None, code=0, **options):
    """In a process of its own. Fails unless it exits with `code`."""
    done = subprocess.run(command(*arguments), cwd=cwd, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def tunery_json(*arguments, **options):
    return json.loads(tunery(*arguments, "--json", **options).stdout)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))
