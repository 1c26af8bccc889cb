"""Prove that an LLM server stays right under load."""
