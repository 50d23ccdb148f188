"""The workspace pages in Chromium, against the running demo."""

import re
import tarfile

from playwright.sync_api import expect

from tests.support.browser import inspect, sign_in
from tests.support.stores import new_id


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def open_settings(page, name):
    page.get_by_role("navigation", name="Workspace settings").get_by_text(name, exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)


def sign_up(page, name, **fields):
    for label, text in {"Your name": name, "Password": "a long enough phrase", **fields}.items():
        page.get_by_label(label).fill(text)
    press(page, "Sign up")


def test_an_owner_signs_up_invites_changes_plan_exports_and_deletes(demo, new_page):
    page, guest, team = new_page(allow=["403"]), new_page(allow=["403"]), f"t{new_id()}"
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(demo.url)
    inspect(page, "front")
    press(page, "Create an account", "link")
    inspect(page, "signup")
    sign_up(page, "Team Owner", Email=f"owner@{team}.example", **{"Workspace name": team})
    expect(page).to_have_url(re.compile(f"/w/{team}/"))

    page.get_by_label("Account and settings").click()
    inspect(page, "account-menu")
    press(page, "Workspace settings", "link")
    inspect(page, "settings-general")
    open_settings(page, "Members")
    page.get_by_label("Email addresses").fill(f"guest@{team}.example, late@{team}.example")
    press(page, "Send invitations")
    expect(page.get_by_text("Sent 2 invitations.")).to_be_visible()

    [link] = re.findall(
        rf"To: guest@{team}.example.*?(http://\S+/invitations/\S+)", "".join(demo.mail()), re.S
    )
    guest.goto(link)
    inspect(guest, "invitation")
    press(guest, "Create an account", "link")
    sign_up(guest, "Team Guest")
    press(guest, "Join workspace")
    expect(guest).to_have_url(re.compile(f"/w/{team}/"))

    page.reload()
    inspect(page, "settings-members")
    page.get_by_label(f"Manage guest@{team}.example").click()
    page.get_by_role("radio", name=re.compile("^Admin")).check()
    inspect(page, "settings-member")
    press(page, "Change role")
    expect(page.get_by_text("Team Guest now has the Admin role.")).to_be_visible()

    open_settings(page, "API tokens")
    page.get_by_label("Name").fill("Nightly report")
    press(page, "Create token")
    headers = {"Authorization": f"Bearer {page.get_by_label('Your new token').input_value()}"}
    projects = f"{demo.url}/w/{team}/api/v1/projects"
    assert page.request.get(projects, headers=headers).status == 200
    inspect(page, "settings-tokens")

    open_settings(page, "Plan")
    inspect(page, "settings-plan")
    press(page, "Choose Silver", "link")
    inspect(page, "settings-plan-preview")
    press(page, "Move to Silver")
    expect(page.get_by_text("This workspace is on Silver")).to_be_visible()
    inspect(page, "settings-plan-moved")

    open_settings(page, "Export")
    page.get_by_role("main").get_by_role("button", name=re.compile("export", re.I)).click()
    with page.expect_download() as download:
        page.get_by_role("link", name=re.compile("Download")).click()
    with tarfile.open(download.value.path()) as archive:
        assert archive.getnames()

    open_settings(page, "Audit log")
    for event in ("Invited guest@", "from Member to Admin", "Nightly report", "Free to Silver"):
        expect(page.get_by_text(event)).to_be_visible()
    inspect(page, "settings-audit")

    open_settings(page, "Delete")
    page.get_by_role("main").get_by_role("textbox").fill(team)
    page.get_by_role("main").get_by_role("button", name=re.compile("Delete")).click()
    expect(page.get_by_role("button", name=re.compile("Cancel"))).to_be_visible()
    guest.reload()
    expect(guest.get_by_text("about to be deleted")).to_be_visible()
    inspect(guest, "closed")
    assert page.request.get(projects, headers=headers).status == 403


def test_a_person_switches_workspace_and_manages_their_account(demo, new_page):
    page = new_page(allow=["404"])
    sign_in(page, demo, "member@example.com")
    page.goto(f"{demo.url}/w/demo-free/")
    page.get_by_label("Account and settings").click()
    press(page, "Switch workspace", "link")
    inspect(page, "workspaces")
    press(page, "New workspace", "link")
    page.get_by_label("Workspace name").fill("Support")
    page.get_by_label("Address").fill("www")
    press(page, "Create workspace")
    expect(page.get_by_text("www is reserved")).to_be_visible()
    inspect(page, "new-workspace")

    page.goto(f"{demo.url}/accounts/profile/")
    for name in ("Profile", "Time zone", "Email", "Password", "Two-factor login"):
        page.get_by_role("navigation", name="Your account").get_by_text(name).click()
        inspect(page, f"account-{name.split()[0].lower()}")
    page.goto(f"{demo.url}/w/nowhere/")
    inspect(page, "not-found")
