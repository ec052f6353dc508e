"""The gate in the daemon: its protocol, its place in the pipeline, and what it reports."""

import contextlib
import http.client
import socket

import pytest

from lab import SERVER, Silence, eventually, log_line, run
from lab.fronts import BEHIND_CDN, CDN, GATE_PORT, Visitor, ask, guarded_nginx, listens

CLIENT, OTHER = "198.51.100.1", "198.51.100.2"
FIVE_A_MINUTE = ('profile = "none"\n'
                 '[[rule]]\nname = "five"\nlimit = 5\nwindow = "1m"\naction = "rate-ban"\n')


def start(lab, toml, **settings):
    return lab.botguard(toml, interfaces=(), **settings).start()


def test_the_request_that_crosses_the_api_limit_is_refused(lab):
    daemon = start(lab, 'profile = "api"\n[gate]')
    answers = [ask(CLIENT, f"/v1/items/{n}") for n in range(302)]
    assert [answer.status for answer in answers] == [204] * 300 + [429] * 2
    assert answers[0].headers["Botguard-Verdict"] == "allow"
    assert answers[300].headers["Botguard-Verdict"] == "throttled"
    assert answers[300].headers["Retry-After"] == "3600"
    assert ask(OTHER).status == 204
    assert [ban["rule"] for ban in daemon.json("list", "--all")] == ["rate-limit"]


def test_a_throttle_of_another_kind_does_not_blame_a_login(lab):
    start(lab, FIVE_A_MINUTE.replace("rate-ban", "throttle") + "[gate]")
    assert [ask().body for _ in range(6)][-1] == b'{"error":"rate_limited"}'


def test_the_wiki_profile_tarpits_an_attack_but_not_a_flood(lab):
    daemon = start(lab, 'profile = "wiki"\n[gate]')
    assert [ask(OTHER, f"/w/Page_{n}").status for n in range(5)] == [204] * 4 + [403]

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", GATE_PORT)) as link:
        link.request("GET", "/check", headers={"X-Forwarded-For": CLIENT,
                                               "X-Forwarded-Uri": "/wp-login.php"})
        assert daemon.await_ban(CLIENT)["rule"] == "attack-uri"
        daemon.ctl("reload")
        assert daemon.status()["gate"]["held"] == 1
        daemon.stop()
        assert link.getresponse().status == 403


def test_observe_mode_refuses_nobody(lab):
    daemon = start(lab, 'mode = "observe"\nprofile = "wiki"\n[gate]')
    assert [ask(CLIENT, "/.env").status for _ in range(2)] == [204, 204]
    assert len(daemon.json("list")) == 1


def test_a_request_counts_once_across_an_internal_redirect_and_the_log(lab):
    nginx = guarded_nginx(lab)
    daemon = start(lab, FIVE_A_MINUTE + "[gate]", log=nginx.log)
    client = lab.client(CLIENT)
    assert [client.get("/") for _ in range(5)] == [200] * 5
    # A line that the gate never saw: once it is counted, the five before it have been read.
    with nginx.log.open("a") as log:
        eventually(lambda: len(nginx.log.read_text().splitlines()) == 5, "nginx's log")
        log.write(log_line(OTHER))
    daemon.await_requests(6)
    status = daemon.status()
    assert (status["requests"], status["gate"]["repeats"], status["bans"]) == (6, 5, 0)
    assert client.get("/") == 429


def test_nginx_keeps_its_own_refusals_and_passwords(lab):
    guarded_nginx(lab, server="auth_basic site; auth_basic_user_file /dev/null;"
                              "location /private { auth_basic off; deny all; }")
    start(lab, FIVE_A_MINUTE + "[gate]")
    assert lab.client(CLIENT).get("/") == 401
    assert lab.client(CLIENT).get("/private") == 403


def test_an_nginx_location_with_error_pages_can_still_relay_a_429(lab):
    guarded_nginx(lab, server="location /lost { error_page 404 /index.html; }"
                              "location /kept { error_page 404 /index.html;"
                              "                 error_page 403 = @botguard_refusal; }")
    start(lab, FIVE_A_MINUTE + "[gate]")
    client = lab.client(CLIENT)
    assert [client.get("/site.css") for _ in range(6)][-1] == 429
    assert (client.get("/lost"), client.get("/kept")) == (403, 429)


def test_only_named_hosts_may_call(lab):
    daemon = start(lab, f'[gate]\nlisten = "{SERVER}:{GATE_PORT}"')
    call = {"target": "/check", "port": GATE_PORT,
            "headers": {"X-Forwarded-For": OTHER, "X-Forwarded-Uri": "/"}}
    with pytest.raises((ConnectionError, Silence)):
        lab.client(CLIENT).get(**call)
    assert CLIENT in daemon.await_warning("gate.callers")
    with socket.create_connection((SERVER, GATE_PORT)) as own:
        own.sendall(b"GET /check HTTP/1.0\r\nX-Forwarded-For: ::1\r\nX-Forwarded-Uri: /\r\n\r\n")
        assert own.recv(100).startswith(b"HTTP/1.1 204")

    daemon.configure(toml=f'[gate]\nlisten = "{SERVER}:{GATE_PORT}"\ncallers = ["{CLIENT}"]')
    daemon.ctl("reload")
    assert lab.client(CLIENT).get(**call) == 204
    assert "gate.callers" not in str(daemon.status()["warnings"])


def test_a_reload_moves_the_gate_and_a_failed_one_leaves_it(lab):
    daemon = start(lab, "[gate]")
    with socket.create_server(("127.0.0.1", 9000)):
        daemon.configure(toml='[gate]\nlisten = "127.0.0.1:9000"')
        assert "stop the program that uses it" in daemon.ctl("reload", check=False).stderr
    assert ask().status == 204

    path = daemon.run_dir / "gate.sock"
    daemon.configure(toml=f'[gate]\nlisten = "unix:{path}"')
    daemon.ctl("reload")
    assert not listens(GATE_PORT)
    daemon.kill()
    daemon.start()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(path))
        link.sendall(b"GET /check HTTP/1.0\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 204")
    daemon.await_warning("lack X-Forwarded-For")


def test_status_says_when_nobody_asks_the_gate(lab):
    lab.nginx(http="""log_format proxied '$remote_addr - - [$time_local] "$request" $status '
                      '$body_bytes_sent "-" "$http_user_agent" "$http_x_forwarded_for"';""",
              access_log=f"{lab.directory}/proxied.log proxied")
    daemon = start(lab, FIVE_A_MINUTE + BEHIND_CDN, log=lab.directory / "proxied.log")
    assert [Visitor(lab, CLIENT).get("/") for _ in range(7)] == [200] * 7
    assert CLIENT in daemon.await_warning("is not being asked")

    assert ask(f"{CLIENT}, {CDN}").status == 429
    assert "is not being asked" not in str(daemon.status()["warnings"])


@pytest.mark.parametrize("line, words", [
    ('callers = ["0.0.0.0/0"]', "name only your web servers"),
    ('group = "www-data"', "unix:PATH"),
    ('listen = "8417"', "8417"),
])
def test_bad_settings_are_explained(lab, line, words):
    done = run(*lab.botguard(f"[gate]\n{line}").command("--check"), check=False)
    assert done.returncode == 2
    assert words in done.stderr
