"""The certificate authorities that letscode's own connections trust."""

import functools
import os
import ssl


def authorities(file_variable: str = "SSL_CERT_FILE") -> ssl.SSLContext:
    """Load those that `file_variable` and `SSL_CERT_DIR` name, or else certifi's.

    The system's own list is no default, since a small container has none. Raises `OSError`.
    """
    return _loaded(os.environ.get(file_variable) or None, os.environ.get("SSL_CERT_DIR") or None)


@functools.cache
def _loaded(file: str | None, folder: str | None) -> ssl.SSLContext:
    if not (file or folder):
        import certifi

        file = certifi.where()
    return ssl.create_default_context(cafile=file, capath=folder)
