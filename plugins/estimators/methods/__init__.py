"""The statistics of a trial, as plain functions. The modules one level up turn them into sections."""
