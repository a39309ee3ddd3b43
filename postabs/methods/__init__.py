"""Post-abstention methods, one to a file."""
