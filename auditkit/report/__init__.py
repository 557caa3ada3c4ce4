"""Renders saved results as HTML and PDF."""
