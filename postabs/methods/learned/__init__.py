"""Methods that are fitted on graded candidates."""
