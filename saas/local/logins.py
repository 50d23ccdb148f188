"""The demo's public logins."""

PASSWORD = "freehold-demo"
# What each may do. The address of each is NAME@example.com.
LOGINS = {
    "owner": "Works on issues, invites people and changes the plan",
    "member": "Creates, edits and discusses issues",
    "viewer": "Reads everything and changes nothing",
    "operator": "Runs the whole site from the console",
}
