"""Start, await, inspect and stop a target."""
