"""Questions in, run folders out, and the built-in sample."""
