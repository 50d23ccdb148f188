"""Full-text search: immutable segments kept as tenant files, plus the documents changed since."""
