"""`doctor` tells whether webhooks and Redis work, gives each fix, and shows no secret."""

import json
import signal

import pytest

from lab import INTERFACE, log_line
from lab.redis import PORT, Redis, await_state, member
from lab.web import SECRET, Answer, WebServer

REDIS = f"redis://:{SECRET}@127.0.0.1:{PORT}"


def examine(guard, check):
    """The texts that passed, and those that failed. No other check may fail."""
    as_json, as_text = (guard.ctl(*flags, "doctor", check=False) for flags in (["--json"], []))
    assert SECRET not in as_json.stdout + as_json.stderr + as_text.stdout + as_text.stderr
    rows = json.loads(as_json.stdout)["checks"]
    passed, failed = ([row["text"] for row in rows if (row["check"], row["result"]) == (check, end)]
                      for end in ("ok", "FAIL"))
    assert sum(row["result"] == "FAIL" for row in rows) == len(failed), rows
    assert as_json.returncode == as_text.returncode == (1 if failed else 0)
    return passed, failed


def receiver(name, **keys):
    return f'[[notify]]\ntype = "webhook"\nname = "{name}"\n' + "".join(
        f'{key} = "{value}"\n' for key, value in keys.items())


def test_working_webhooks_pass_and_are_sent_nothing(lab, log):
    plain, secure = WebServer(lab), WebServer(lab, tls=True)
    guard = lab.botguard(receiver("plain", url=plain.url)
                         + receiver("secure", url=secure.url, ca_file=secure.ca_file), log=log)
    passed, failed = examine(guard.start(), "notifications")
    assert {"plain can be reached", "secure can be reached"} <= set(passed) and not failed
    assert not plain.calls and not secure.calls


def test_each_webhook_that_cannot_be_reached_is_given_its_fix(lab, log):
    good, untrusted, dead = WebServer(lab), WebServer(lab, tls=True), WebServer(lab)
    dead.close()
    garbled = lab.directory / "url"
    garbled.write_text(f"hooks.test/{SECRET}")
    faults = {
        "dead": ({"url": dead.url}, "check the URL's host and port"),
        "untrusted": ({"url": untrusted.url}, "name its authority in ca_file"),
        "plain": ({"url": good.url.replace("http:", "https:")}, "port speaks https"),
        "lost": ({"url_file": lab.directory / "nowhere"}, "check the file's path"),
        "garbled": ({"url_file": garbled}, "https://"),
    }
    # The daemon does not know them, so each finding is doctor's own.
    guard = lab.botguard(log=log).start()
    guard.configure(toml="".join(receiver(name, **keys) for name, (keys, _) in faults.items())
                    + receiver("good", url=good.url))
    passed, failed = examine(guard, "notifications")
    assert passed == ["good can be reached"]
    for text, (name, (_, fix)) in zip(failed, faults.items(), strict=True):
        assert text.startswith(name + ": ") and fix in text


def test_a_webhook_that_can_be_reached_but_turned_a_message_away_fails(lab, log):
    revoked = WebServer(lab, Answer(410, f"no such hook: {SECRET}"))
    guard = lab.botguard(receiver("revoked", url=revoked.url), log=log).start()
    log.write_text(log_line("203.0.113.9", "/.env", 404))
    guard.await_warning("HTTP 410")
    [text] = examine(guard, "notifications")[1]
    assert "revoked" in text and "make a new one" in text


def join(lab, url):
    return member(lab, "a", url, fleet='timeout = "30s"', interfaces=[INTERFACE]).start()


def test_a_working_redis_passes_until_it_dies(lab):
    redis = Redis(lab, "--requirepass", SECRET, login=("--no-auth-warning", "-a", SECRET))
    host = join(lab, REDIS)
    await_state("connected", host)
    [text], failed = examine(host, "fleet")
    assert "connected" in text and not failed

    redis.process.kill()
    host.await_warning("cannot connect")
    passed, [text] = examine(host, "fleet")
    assert "check that it runs there" in text and not passed


@pytest.mark.parametrize("user, fix", [
    ([">another", "~*", "+@all"], "check the user and the password"),
    ([f">{SECRET}", "~*", "+ping"], "give its user the rights"),
], ids=["password", "rights"])
def test_a_redis_that_refuses_is_given_its_fix(lab, user, fix):
    Redis(lab, "--user", "web", "on", *user)
    host = join(lab, REDIS.replace("//", "//web"))
    await_state("down", host)
    passed, [text] = examine(host, "fleet")
    assert fix in text and not passed


def test_a_redis_that_has_yet_to_answer_does_not_pass(lab):
    Redis(lab).process.signal(signal.SIGSTOP)
    host = join(lab, REDIS)
    passed, [text] = examine(host, "fleet")
    assert "has not answered yet; check that it runs there" in text and not passed
