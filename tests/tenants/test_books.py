from shelf.documents import Book

from tenants import Role


def test_a_members_book_stays_in_its_workspace(profile, acme, neighbour):
    acme.browser(Role.MEMBER).post(acme.url(), {"title": "Emma"})
    assert "Emma" in acme.browser(Role.VIEWER).get(acme.url()).text
    with neighbour.enter():
        assert not Book.objects.exists()
