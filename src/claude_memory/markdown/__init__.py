"""Markdown as positions in the original text. Nothing here renders or re-serialises a file."""
