"""A pytest plugin and local servers for projects that use `tenants`. See docs/testing.md.

Turn the plugin on in conftest.py with `pytest_plugins = ["tenants.testing.plugin"]`.
"""
