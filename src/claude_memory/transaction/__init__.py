"""The one way that a user's files change: build a `Plan`, then have a `Store` apply it."""
