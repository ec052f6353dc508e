"""The operator hears of bans and warnings: soon, not too often, and whatever a receiver does."""

import json
import socket

import pytest

from lab import ctl, eventually, log_line
from lab.web import HANG, SECRET, Answer, WebServer

SCANNER = "203.0.113.9"
BRISK = 'min_interval = "1s"'


def receiver(server, kind="webhook", more=""):
    return f'[[notify]]\ntype = "{kind}"\nurl = "{server.url}"\n{more}\n'


def start(lab, toml, *arguments):
    guard = lab.botguard(toml, log=lab.directory / "access.log")
    guard.settings["log"].touch()
    return guard.start(*arguments)


def scan(guard, *clients, **fields):
    with open(guard.settings["log"], "a") as log:
        log.write("".join(log_line(client, "/.env", 404, **fields) for client in clients))


def ban_messages(server):
    return [message for message in server.messages() if message["type"] == "bans"]


def bans_told(server):
    return sum(message["count"] for message in ban_messages(server))


def assert_no_secret(guard):
    assert SECRET not in guard.process.text() + guard.ctl("status").stdout + str(guard.status())


def test_the_first_ban_reaches_each_kind_of_receiver(lab):
    slack, discord, hook = WebServer(lab, tls=True), WebServer(lab, Answer(204)), WebServer(lab)
    url_file = lab.directory / "url"
    url_file.write_text(discord.url + "\r\n")
    guard = start(lab, receiver(slack, "slack", f'ca_file = "{slack.ca_file}"') + receiver(hook)
                  + f'[[notify]]\ntype = "discord"\nurl_file = "{url_file}"')
    scan(guard, SCANNER, agent="<!channel> @everyone www.bait.example")
    ban = guard.await_ban(SCANNER)

    posted = discord.await_message(SCANNER)
    assert posted["allowed_mentions"] == {"parse": []} and posted["flags"] == 4
    for text in posted["content"], slack.await_message(SCANNER)["text"]:
        for part in socket.gethostname(), ban["rule"], "GET /.env", f"botguardctl unban {SCANNER}":
            assert part in text
        assert "@everyone" not in text and "www.bait" not in text
    message = hook.await_message(SCANNER)
    assert (message["version"], message["type"], message["count"]) == (1, "bans", 1)
    assert message["bans"][0]["expires_at"] == ban["expires_at"]
    assert hook.calls[0].headers["Content-Type"] == "application/json"
    assert_no_secret(guard)


def test_an_attack_gives_a_few_digests_and_a_restart_repeats_none(lab):
    hook, stuck = WebServer(lab), WebServer(lab, HANG)
    guard = start(lab, receiver(stuck) + receiver(hook))
    scan(guard, SCANNER)
    hook.await_message(SCANNER)
    scan(guard, *(f"198.18.{i // 250}.{i % 250}" for i in range(4999)))
    guard.await_requests(5000)
    assert len(stuck.calls) == 1

    guard.process.popen.terminate()
    assert guard.process.popen.wait(6) == 0, "sooner than the stuck request times out"
    eventually(lambda: bans_told(hook) == 5000)
    assert len(ban_messages(hook)) <= 4

    hook.calls.clear()
    guard.start()
    scan(guard, "203.0.113.10")
    assert hook.await_message("203.0.113.10")["count"] == bans_told(hook) == 1


def test_only_rules_are_reported_and_an_observed_ban_says_so(lab):
    hook, listed = WebServer(lab), lab.directory / "list"
    listed.write_text("198.51.100.1\n")
    guard = start(lab, receiver(hook) + f'[[feed]]\nname = "a"\nsource = "{listed}"', "--observe")
    guard.await_ban("198.51.100.1")
    guard.ctl("ban", "--file", "-", input="198.51.100.2\n198.51.100.3\n")
    scan(guard, SCANNER)
    message = hook.await_message(SCANNER)
    assert "blocks nobody" in message["text"]
    assert message["observed"] == bans_told(hook) == 1


def test_a_pause_is_honoured_and_what_waits_is_folded(lab):
    hook = WebServer(lab, script=[Answer(429, '{"retry_after": 1.5}'), Answer(503)])
    guard = start(lab, receiver(hook))
    scan(guard, SCANNER)
    hook.await_message(SCANNER)
    scan(guard, "203.0.113.10")
    eventually(lambda: guard.status()["notify"][0]["sent"] and hook.messages()[-1]["count"] == 2)
    assert hook.calls[1].at - hook.calls[0].at >= 1.49
    assert len(hook.calls) == 3, "it is not told of its own failure"
    assert guard.status()["notify"][0]["state"] == "ok"


def test_a_revoked_webhook_is_left_alone_until_a_reload_and_the_others_hear_of_it(lab):
    revoked, hook = WebServer(lab, Answer(404, f"no such hook: {SECRET}")), WebServer(lab)
    guard = start(lab, receiver(revoked, "discord", BRISK) + receiver(hook, more=BRISK))
    scan(guard, SCANNER)
    alert = hook.await_message("notifications to discord")["alerts"][0]
    assert alert["kind"] == "warning" and "HTTP 404" in alert["text"]
    scan(guard, "203.0.113.10")
    hook.await_message("203.0.113.10")
    assert len(revoked.calls) == 1 and guard.status()["notify"][0]["state"] == "stopped"
    assert SECRET not in str(hook.messages())
    assert_no_secret(guard)

    revoked.answer = Answer(204)
    guard.ctl("reload")
    revoked.await_message("203.0.113.10")


def test_notify_test_reports_each_outcome_without_a_daemon(lab):
    good, untrusted, dead = WebServer(lab), WebServer(lab, tls=True), WebServer(lab)
    archived = WebServer(lab, Answer(410, "channel_is_archived"))
    moved = WebServer(lab, Answer(302, headers={"Location": good.url}))
    dead.close()
    guard = lab.botguard(receiver(good))
    assert guard.ctl("notify-test").stdout == "webhook: delivered\n"
    assert good.messages()[0]["type"] == "test"

    guard.configure(toml="".join(map(receiver, [untrusted, dead, archived, moved]))
                    + '[[notify]]\ntype = "slack"\nurl_file = "/nowhere"\n' + receiver(good))
    done = guard.ctl("--json", "notify-test", check=False)
    *failures, last = json.loads(done.stdout)
    assert done.returncode == 1 and last["delivered"] and len(good.calls) == 2
    causes = ["ca_file", "Connection refused", "channel_is_archived", "redirect", "/nowhere"]
    for failure, cause in zip(failures, causes, strict=True):
        assert not failure["delivered"] and cause in failure["error"]
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize("table, cause", [
    (f'[[notify]]\ntype = "slack"\nurl = "hooks.example/{SECRET}"', "https://"),
    (f'[[notify]]\ntype = "slack"\nurl = "https://hooks.example/ {SECRET}"', "cannot be read"),
    (f'[[notify]]\ntype = "slack"\nurl = https://hooks.example/{SECRET}', "TOML"),
    (f'[[notify]]\ntype = "slack"\nurl_file = "https://hooks.example/{SECRET}"', "is a URL"),
    (f'[[notify]]\nurl = "https://hooks.example/{SECRET}"', "type"),
    ('[[notify]]\ntype = "slack"', "url_file"),
    (f'[[feed]]\nname = "a"\nsource = "http://lists.example/{SECRET}"', "use https"),
    (f'[[feed]]\nname = "a"\nsource = "http://localhost:1@lists.example/{SECRET}"', "use https"),
    (f'[[feed]]\nname = "a"\nsource = "ftp://lists.example/{SECRET}"', "https://"),
    (f'[[feed]]\nname = "../{SECRET}"\nsource = "/a"', "letters"),
    ('[[feed]]\nname = "a"\nsource = "/a"\n' * 2, "another feed"),
])
def test_a_bad_table_is_explained_without_its_url(scratch, table, cause):
    (scratch / "bad.toml").write_text(table)
    done = ctl("rules", config=scratch / "bad.toml", check=False)
    assert done.returncode == 2 and "bad.toml:" in done.stderr and cause in done.stderr
    assert SECRET not in done.stderr
