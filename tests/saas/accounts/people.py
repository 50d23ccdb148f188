from tenants import Role

PASSWORD = "a long enough phrase"


def confirmed_browser(workspace, role=Role.OWNER):
    """Return a browser whose member has just typed their password again, as allauth asks."""
    user = workspace.membership(role).user
    user.set_password(PASSWORD)
    user.save()
    browser = workspace.browser(role)
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    return browser
