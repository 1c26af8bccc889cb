"""The plans that commands and locustfiles build from their options."""
