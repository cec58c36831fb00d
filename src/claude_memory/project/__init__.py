"""A user's project: its manifest, its files, and the commands that change them."""
