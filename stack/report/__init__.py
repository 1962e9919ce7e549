"""Markdown, HTML and JSON, made from records."""
