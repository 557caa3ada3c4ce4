"""Statistics that several built-in plugins share, as plain functions over arrays."""
