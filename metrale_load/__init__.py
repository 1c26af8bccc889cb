"""Prove that an LLM server stays right under load."""

__version__ = "0.1.0"
