"""An app of ORM models, such as a project has beside its documents."""
