"""Follow docs/testing.md as written, on this suite's Azurite and Cosmos DB stand-in."""

from tests.standins.cosmos import LOCAL_ACCOUNT
from tests.support.manual import blocks

TURN_ON, TEST, EMULATORS, *_ = blocks("testing.md", "python")
*_, COMMAND = blocks("testing.md", "sh")

# The plugin must set these aside.
PRODUCTION = """
FREEHOLD |= {
    "PROFILE": "cosmos",
    "TIER_OPTIONS": {"gold": {"backup_days": 30}},
    "RESOLVERS": ["subdomain"],
}
"""


def test_a_teams_own_test_runs_on_every_engine(project, storage_accounts, cosmos_standin):
    azurite = {name: storage_accounts["shared"][name] for name in ("table_url", "blob_url", "key")}
    cosmos = {"endpoint": cosmos_standin.endpoint(LOCAL_ACCOUNT)}
    project.append("shelf/settings.py", PRODUCTION)
    project.append("test_books.py", TEST)
    project.append("conftest.py", f"{TURN_ON}{EMULATORS}AZURITE |= {azurite}\nCOSMOS |= {cosmos}\n")
    assert "3 passed" in project.run(COMMAND)
