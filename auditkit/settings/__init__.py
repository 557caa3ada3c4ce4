"""One settings model for flags, audit.toml and Python."""
