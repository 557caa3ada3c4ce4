"""Built-in criteria: rules that give each maker a verdict."""
