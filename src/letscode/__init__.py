"""The public API. Plugins import only this and `letscode.testing`; all else may change.

`__init__.pyi` lists the names, and each one loads on first use.
"""

import lazy_loader

__version__ = "2.0.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
