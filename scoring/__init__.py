"""Records, verdicts and one judge a gate. Pure: no I/O, no Locust, nothing from metrale_load."""
