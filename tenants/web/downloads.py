"""Send a tenant's file to a browser: straight from Blob Storage where that needs no account key."""

from django.http import FileResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.http import content_disposition_header

from storage_backends import open_file
from storage_backends.files.names import is_name
from tenants.context import current_scope
from tenants.stores import download_url


def serve_file(
    name: str,
    *,
    filename: str,
    content_type: str = "application/octet-stream",
    inline: bool = False,
) -> HttpResponseBase:
    """Answer with one of the active tenant's files. Raises DoesNotExist.

    Pass `inline` only for a type that cannot run a script, such as a raster image.
    """
    scope = current_scope()
    placement = scope.tenant.route.source
    # During a handover a file may be in either placement, and only reading it tells which.
    if is_name(name) and not (inline or scope.store.route.target):
        disposition = str(content_disposition_header(True, filename))
        if url := download_url(placement, name, content_type, disposition):
            return HttpResponseRedirect(url, headers={"Cache-Control": "no-store"})
    return FileResponse(
        open_file(name),
        filename=filename,
        as_attachment=not inline,
        content_type=content_type,
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "private"},
    )
