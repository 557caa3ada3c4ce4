"""Built-in analyses: what an audit reports from its verdicts."""
