"""Benchmarks. Run them on an idle Linux machine with two cores or more; docs/performance.md has the results."""
