"""Setting a run folder's record straight after its run was killed."""

from dataclasses import replace

from tunery.store.run_folder import RunFolder


def mark_killed(run: RunFolder) -> None:
    """Call while holding the folder: whatever still says that it is running is not."""
    status = run.status()
    run.ledger.mark_interrupted(clock=status.seconds)
    if status.state == "running":
        run.save_status(replace(status, state="interrupted"))
