"""The report's Jinja2 pages, style sheet and script."""
