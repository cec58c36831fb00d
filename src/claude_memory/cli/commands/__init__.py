"""One module for each command. `--help` loads them all, so each imports its library lazily."""
