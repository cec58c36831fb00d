"""Self-contained HTML pages for `stats --html` and `rollover --html`."""
