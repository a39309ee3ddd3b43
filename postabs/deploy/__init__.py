"""Certified systems that answer new questions, and people's reviews."""
