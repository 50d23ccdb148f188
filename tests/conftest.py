"""For tests/saas and tests/end_to_end. The other two trees have a pytest.ini of their own."""

pytest_plugins = ["tests.support.plugin", "tests.support.demo", "tests.support.browser"]
