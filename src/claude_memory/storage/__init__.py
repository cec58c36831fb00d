"""The search index and the result caches. All SQL is in this package."""
