"""Measurements: experiment.py runs them, results.py parses and saves them, and tables.py shows them."""
