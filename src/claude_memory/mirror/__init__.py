"""A verified one-way copy of the memory files in a synced directory. Git stays canonical."""
