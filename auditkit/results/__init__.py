"""What an audit found, as data: tables, figures and sentences that the report can render."""
