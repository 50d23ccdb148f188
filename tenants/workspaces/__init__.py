"""Optional app: every workspace page, invitations, plan requests, audit, domains and mail."""
