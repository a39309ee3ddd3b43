"""Planning a system: which stages are asked, and when a question stops at each."""
