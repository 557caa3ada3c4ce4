"""An audit's folder: how it is written, opened and verified."""
