def pytest_collectstart(collector):
    """Progress bars and download notices differ from run to run, so nbval leaves standard error alone."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)
