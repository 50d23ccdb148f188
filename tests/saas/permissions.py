"""Who may do what, stated here so that the matrix does not learn it from the code."""

from tenants import Role

VIEWER, MEMBER, ADMIN, OWNER = Role

# The least role that GET needs, and that POST needs. The keys are routes without their converters.
PAGES = {
    "settings/": (VIEWER, ADMIN),
    "settings/leave/": (VIEWER, VIEWER),
    "settings/members/": (VIEWER, ADMIN),
    "settings/members/<pk>/": (ADMIN, ADMIN),
    "settings/members/<pk>/remove/": (ADMIN, ADMIN),
    "settings/members/<pk>/transfer/": (OWNER, OWNER),
    "settings/invitations/<pk>/resend/": (ADMIN, ADMIN),
    "settings/invitations/<pk>/revoke/": (ADMIN, ADMIN),
    "settings/tokens/": (VIEWER, VIEWER),
    "settings/tokens/<pk>/revoke/": (VIEWER, VIEWER),
    "settings/plan/": (ADMIN, ADMIN),
    "settings/plan/to/<name>/": (OWNER, OWNER),
    "settings/plan/withdraw/": (OWNER, OWNER),
    "settings/plan/moves/<pk>/": (ADMIN, ADMIN),
    "settings/plan/moves/<pk>/cancel/": (OWNER, OWNER),
    "settings/domain/": (OWNER, OWNER),
    "settings/domain/verify/": (OWNER, OWNER),
    "settings/domain/remove/": (OWNER, OWNER),
    "settings/audit/": (ADMIN, ADMIN),
    "settings/backups/": (OWNER, OWNER),
    "settings/backups/now/": (OWNER, OWNER),
    "settings/export/": (OWNER, OWNER),
    "settings/export/<pk>/": (OWNER, OWNER),
    "settings/delete/": (OWNER, OWNER),
    "settings/delete/cancel/": (OWNER, OWNER),
    "settings/usage/": (ADMIN, ADMIN),
    "settings/direct-access/": (ADMIN, ADMIN),
    "settings/direct-access/<pk>/": (ADMIN, ADMIN),
    "settings/direct-access/<pk>/revoke/": (ADMIN, ADMIN),
    "": (VIEWER, VIEWER),
    "mine/": (VIEWER, VIEWER),
    "search/": (VIEWER, VIEWER),
    "people/": (VIEWER, VIEWER),
    "api-docs/": (VIEWER, VIEWER),
    "projects/new/": (MEMBER, MEMBER),
    "projects/<key>/": (VIEWER, VIEWER),
    "projects/<key>/board/": (VIEWER, VIEWER),
    "projects/<key>/deleted/": (VIEWER, VIEWER),
    "projects/<key>/export/": (VIEWER, VIEWER),
    "projects/<key>/new/": (MEMBER, MEMBER),
    "projects/<key>/bulk/": (MEMBER, MEMBER),
    "projects/<key>/preview/": (MEMBER, MEMBER),
    "projects/<key>/settings/": (ADMIN, ADMIN),
    "projects/<key>/delete/": (ADMIN, ADMIN),
    "projects/<key>/files/": (MEMBER, MEMBER),
    "projects/<key>/files/<attachment_id>/": (VIEWER, VIEWER),
    "projects/<key>/files/<attachment_id>/delete/": (MEMBER, MEMBER),
    "projects/<key>/imports/": (MEMBER, MEMBER),
    "projects/<key>/imports/<id>/": (MEMBER, MEMBER),
    "projects/<key>/imports/<id>/progress/": (MEMBER, MEMBER),
    "projects/<key>/imports/<id>/cancel/": (MEMBER, MEMBER),
    "projects/<key>/imports/<id>/problems/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/": (VIEWER, VIEWER),
    "projects/<key>/issues/<number>/edit/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/set/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/tick/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/delete/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/restore/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/attach/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/comments/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/comments/<serial>/": (MEMBER, MEMBER),
    "projects/<key>/issues/<number>/comments/<serial>/delete/": (MEMBER, MEMBER),
}

# Ninja's own two views, which change nothing.
ANY_METHOD = {"GET": VIEWER} | dict.fromkeys(["POST", "PUT", "PATCH", "DELETE"], MEMBER)

# Under api/v1/. A method that is not listed must not be served.
API = {
    "": ANY_METHOD,
    "openapi.json": ANY_METHOD,
    "issues": {"GET": VIEWER},
    "projects": {"GET": VIEWER, "POST": MEMBER},
    "projects/<key>": {"GET": VIEWER, "PATCH": ADMIN, "DELETE": ADMIN},
    "projects/<key>/labels": {"GET": VIEWER},
    "projects/<key>/export": {"GET": VIEWER},
    "projects/<key>/deleted-issues": {"GET": VIEWER},
    "projects/<key>/attachments/<attachment_id>": {"GET": VIEWER, "DELETE": MEMBER},
    "projects/<key>/imports": {"POST": MEMBER},
    "projects/<key>/imports/<id>": {"GET": VIEWER},
    "projects/<key>/imports/<id>/problems": {"GET": VIEWER},
    "projects/<key>/issues": {"GET": VIEWER, "POST": MEMBER, "PATCH": MEMBER},
    "projects/<key>/issues/<number>": {"GET": VIEWER, "PATCH": MEMBER, "DELETE": MEMBER},
    "projects/<key>/issues/<number>/restore": {"POST": MEMBER},
    "projects/<key>/issues/<number>/history": {"GET": VIEWER},
    "projects/<key>/issues/<number>/attachments": {"GET": VIEWER, "POST": MEMBER},
    "projects/<key>/issues/<number>/comments": {"GET": VIEWER, "POST": MEMBER},
    "projects/<key>/issues/<number>/comments/<serial>": {"PATCH": MEMBER, "DELETE": MEMBER},
}

# Under console/, where everything needs `view_console`. Each list, and what its actions also need.
CONSOLE_LISTS = {
    "tenants/tenant/": {
        "move": "move_tenant",
        "suspend": "suspend_tenant",
        "resume": "suspend_tenant",
        "back_up": "restore_tenant",
        "restore": "restore_tenant",
        "own_throughput": "change_capacity",
        "bucket": "change_capacity",
    },
    "tenants_operations/finding/": {"follow": "move_tenant"},
    "tenants/move/": {"cancel": "move_tenant"},
    "tenants_workspaces/planrequest/": {"approve": "decide_plan", "decline": "decide_plan"},
    "tenants/pool/": {
        "pool_throughput": "change_capacity",
        "drain": "change_capacity",
        "reopen": "change_capacity",
        "remove": "change_capacity",
    },
    "tenants/job/": {"retry": "retry_task"},
    "tenants/account/": {},
    "tenants_operations/decision/": {},
    "tenants_operations/charge/": {},
    "tenants_operations/price/": {},
    "tenants/operation/": {},
    "admin/logentry/": {},
}
CONSOLE_FORMS = {"tenants_operations/price/": "set_prices"}
CONSOLE_PAGES = {
    "",
    "planner/",
    "tenants/tenant/<pk>/",
    "tenants_operations/charge/<month>.csv",
} | {
    # Those that every admin site has.
    *("login/", "logout/", "password_change/", "password_change/done/", "autocomplete/"),
    *("jsi18n/", "r/<content_type_id>/<object_id>/", "<app_label>/", "<url>"),
}
