"""Serving the review page."""
