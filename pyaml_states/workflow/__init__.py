"""The one-command analysis: a list of steps, each with what it needs, what it calls and its part of the report."""
