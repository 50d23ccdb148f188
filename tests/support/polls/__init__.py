"""A polls app in the manner of the Django tutorial. Only its models and imports are changed."""
