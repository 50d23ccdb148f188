import pytest

from tenants import send_mail_to
from tenants.mail import letter
from tenants.workspaces.mail import send_each


def test_a_subject_is_one_line(smtp):
    assert send_mail_to("ann@example.com", "Two\nlines", "Héllo")
    assert smtp.to("ann@example.com") == ["Two lines\n\nHéllo\n"]


@pytest.mark.parametrize("stage", ["refuse", "refuse_data"])
def test_only_a_temporary_refusal_is_worth_a_retry(smtp, stage, caplog):
    getattr(smtp, stage).update({"gone@example.com": "550 No", "full@example.com": "452 Later"})
    assert not send_mail_to("gone@example.com", "Hello", "")
    with pytest.raises(OSError, match="452"):
        send_mail_to("full@example.com", "Hello", "")
    assert "gone@" not in "".join(r.getMessage() for r in caplog.records if "tenants" in r.name)


def test_a_batch_goes_on_past_each_bad_address(smtp):
    smtp.refuse = {"gone@example.com": "550 No", "full@example.com": "452 Later"}
    names = ["ann", "gone", "full", "two\nlines", "zed"]
    batch = [letter(f"{name}@example.com", "Hello", "") for name in names]
    assert send_each(batch) == batch[1:4]
    assert smtp.recipients == ["ann@example.com", "zed@example.com"]


def test_a_server_that_is_down_is_tried_once_for_a_batch(smtp, caplog):
    smtp.stop()
    batch = [letter(f"{name}@example.com", "Hello", "") for name in "abc"]
    assert send_each(batch) == batch
    assert caplog.text.count("Mail could not be sent") == 1
