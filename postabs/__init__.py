"""Selective question answering: abstain, re-attempt, and certify the error rate."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed once, in __init__.pyi, where editors and mypy read them.
# Each loads on first use, so importing is instant and analysis never loads torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
