"""Scoring methods once, and measuring them."""
