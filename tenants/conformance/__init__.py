"""Prove a deployment on its own accounts: a workspace that nobody owns goes round every model.

plan.py says beforehand what that takes, run.py does it, and cleanup.py removes what it made.
"""

from tenants.conformance.cleanup import clean_up, leftovers
from tenants.conformance.plan import RunPlan
from tenants.conformance.run import Run

__all__ = ["Run", "RunPlan", "clean_up", "leftovers"]
