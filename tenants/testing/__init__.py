"""A TestCase, a pytest plugin and local servers for projects that use `tenants`.

See docs/testing.md. The names load on first use, since pytest imports this before Django is set up.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
