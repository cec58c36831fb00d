"""The project log, which keeps a task's working state across context compactions."""
