"""Personal memory that is stored outside every project."""
