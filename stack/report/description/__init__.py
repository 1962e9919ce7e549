"""The description of a bump's pull request: facts become sections, and sections become Markdown or HTML."""
