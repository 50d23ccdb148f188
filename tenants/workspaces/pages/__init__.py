"""The views for choosing, creating, joining and administering workspaces."""
