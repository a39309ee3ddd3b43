"""Language models as readers: a local checkpoint, or a model behind a server."""
