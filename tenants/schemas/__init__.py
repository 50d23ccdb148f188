"""Guard changes to document classes, as migrations guard changes to models."""
