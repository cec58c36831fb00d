"""Plans for `record`, `add` and `promote`, which add text to project memory."""
