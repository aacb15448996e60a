"""Plots. Each takes ``ax`` and returns the axes that it drew on.

The examples follow ``import pyaml_states as aml``, and most use simulated data.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
