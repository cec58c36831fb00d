"""Plans the installation of hooks and plugin files."""
