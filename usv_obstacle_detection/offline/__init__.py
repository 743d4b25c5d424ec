"""Work on a whole recording: `run` and its results, and surveys of the installation."""
