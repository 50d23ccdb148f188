"""Optional app: usage history, cost, the advisor, the console, and valet keys."""
