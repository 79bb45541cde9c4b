"""From members' predictions to an answer: blend, calibrate, decide."""
