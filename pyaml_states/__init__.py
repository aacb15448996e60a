"""Analysis of acute myeloid leukaemia transcriptomes, on AnnData."""

import lazy_loader

from ._version import __version__ as __version__

# Each namespace lists its exports in __init__.pyi and loads them on first use, which keeps the import cheap.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
