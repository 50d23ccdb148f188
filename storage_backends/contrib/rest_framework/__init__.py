"""Documents in Django REST framework, which is optional. The modules are named for its own."""
