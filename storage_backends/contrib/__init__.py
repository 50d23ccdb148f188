"""Optional parts, built on the documents."""
