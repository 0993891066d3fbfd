"""Code that runs in the processes that this package starts, and not in the user's program."""
