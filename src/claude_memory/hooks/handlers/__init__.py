"""One handler for each hook event."""
