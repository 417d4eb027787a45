"""Programs started elsewhere, which log in to an `ados listen` session."""

import os
import socket
import threading
from urllib.parse import urlsplit

import pytest

from ados import pal
from ados._probe.link import Link
from ados.pal import _remote

KINDS = pytest.mark.parametrize("kind", [(), ("--tcp",)], ids=["unix", "tcp"])


def log_in(scratch, address, source, **env):
    return scratch.start(f"pal.login({address!r})\n{source}", **env)


@KINDS
def test_a_logged_in_programs_orders_are_the_sessions(ados, scratch, kind):
    address = ados("listen", *kind).stdout.decode().strip()
    assert address.startswith("tcp://" if kind else "unix:")
    source = "x = 2\nprint(pal.do('first', check=bool), len(pal.do('second')), input())"
    program = log_in(scratch, address, source)
    (stop,) = ados.wait()["stops"]
    assert (stop["message"], stop["pid"]) == ("first", program.pid)
    assert ados.debug("eval", "x * 2")["value"] == "4"
    assert "check refused 0" in ados.debug("answer", "--result", "0", status=1)["message"]
    assert ados.debug("answer", "--exec", "return pal.do('nested')")["outcome"] == "stopped"
    ados.debug("answer", "--result", "x + 1")
    assert ados.wait()["stops"][0]["message"] == "second"
    ados.debug("answer", "--result-file", "-", input=bytes(3 << 20))
    assert program.communicate("c\n")[0] == f"3 {3 << 20} c\n"
    assert ados.json("show", "last")["state"] == "running"


@KINDS
def test_send_and_receive_go_over_the_socket(ados, scratch, key, kind):
    source = f"""
import numpy
from ados.pal import _values
_values.root = lambda: "another machine's memory"
pal.send({key!r} + " out", numpy.arange(500_000))
print(pal.receive({key!r}), pal.retrieve_shared_memory({key!r} + " out"))
print(pal.receive({key!r}, timeout=60).sum())
pal.delete_shared_memory({key!r})
pal.receive({key!r}, timeout=0.01)
"""
    program = log_in(scratch, ados.json("listen", *kind)["address"], source)
    assert program.stdout.readline() == "None None\n"
    pal.send(key, pal.receive(f"{key} out") * 2)
    stdout, stderr = program.communicate()
    assert (int(stdout), "TimeoutError: no value" in stderr) == (499_999 * 500_000, True)
    ados("kill", "last")
    assert pal.receive(f"{key} out") is None


def test_tcp_is_on_loopback_and_its_tokens_are_in_no_log(ados):
    listener = ados.json("listen", "--tcp")
    urls = [urlsplit(listener[name]) for name in ("address", "look_address")]
    assert {url.hostname for url in urls} == {"127.0.0.1"}
    stored = ados.logs() + ados("show", "last", "--events").stdout.decode()
    assert not any(url.username in stored for url in urls)
    assert ados.json("listen", "--show", "last")["address"] == listener["address"]
    taken = ados("listen", "--tcp", str(urls[0].port), status=2)
    assert "Address already in use" in taken.stderr
    assert len(ados.json("ls", "--all")) == 1


def test_debug_commands_work_over_tcp_and_the_second_token_may_only_look(ados, scratch):
    listener = ados.json("listen", "--tcp")
    full, look = listener["address"], listener["look_address"]
    url = urlsplit(full)
    bare = f"tcp://127.0.0.1:{url.port}"
    program = log_in(scratch, bare, "x = [5]\nprint(pal.do('go'))", ADOS_TOKEN=url.username)
    ados.wait()
    assert ados.json("debug", "stack", look)["stop"]["message"] == "go"
    assert ados.json("debug", "vars", look, "x")["variables"][0]["value"] == "5"
    for command in (["eval", "x.clear()"], ["answer", "--result", "0"], ["continue"]):
        assert "only look" in ados("debug", command[0], look, *command[1:], status=2).stderr
    with pytest.raises(PermissionError, match="only look"):
        pal.login(look)
    assert "no token" in ados("debug", "stack", bare, status=2).stderr
    assert "refused the token" in ados("debug", "stack", bare, status=2, ADOS_TOKEN="x").stderr
    ados("debug", "answer", bare, "--result", "x", ADOS_TOKEN=url.username)
    assert program.communicate()[0] == "[5]\n"


def test_the_listener_itself_holds_the_second_token_to_looking(ados, key):
    url = urlsplit(ados.json("listen", "--tcp")["look_address"])
    with socket.create_connection((url.hostname, url.port)) as connection:
        link = Link(connection)
        with pytest.raises(PermissionError):
            _remote._prove(link, url.username)
        link.send({"type": "put_value", "id": key, "size": 0, "ttl": None})
        assert link.expect("refused")["message"] == "this token may only look"


def test_nothing_is_taken_from_a_client_without_the_token(ados, key):
    url = urlsplit(ados.json("listen", "--tcp")["address"])
    with pytest.raises(PermissionError, match="token is wrong"):
        pal.login(f"tcp://wrong@127.0.0.1:{url.port}")
    pal.send(key, "kept")
    with socket.create_connection((url.hostname, url.port)) as connection:
        link = Link(connection)
        link.expect_hello()
        link.send({"type": "delete_value", "id": key})
        assert connection.recv(1) == b""
    assert pal.receive(key) == "kept"


def test_a_program_refuses_a_listener_that_cannot_prove_the_token():
    heard = []

    def pretend(server):
        with server.accept()[0] as connection:
            link = Link(connection)
            link.send({"type": "hello", "version": 1, "nonce": "n"})
            heard.append(link.expect("prove"))
            link.send({"type": "proved", "proof": heard[0]["proof"], "access": "full"})

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=pretend, args=(server,), daemon=True).start()
        with pytest.raises(PermissionError, match="does not have the token"):
            pal.login(f"tcp://the-token@127.0.0.1:{server.getsockname()[1]}")
    assert "the-token" not in str(heard)


@pytest.mark.parametrize(
    ("address", "error", "message"),
    [
        ("unix:/no/such/socket", ConnectionError, "can't log in at unix:/no/such/socket"),
        ("tcp://127.0.0.1:1", ValueError, "no token"),
        ("tcp://token@127.0.0.1", ValueError, "HOST:PORT"),
    ],
)
def test_an_address_that_cannot_work_raises(address, error, message):
    with pytest.raises(error, match=message):
        pal.login(address)


def test_a_stop_ends_with_its_program_or_its_listener(ados, scratch):
    address = ados.json("listen", "--socket", "mounted.sock")["address"]
    assert address == f"unix:{scratch.folder}/mounted.sock"
    log_in(scratch, address, "import os; pal.do('dies')")
    assert os.path.exists(ados.wait()["stops"][0]["address"].removeprefix("unix:"))
    ados("debug", "eval", "last", "os._exit(1)", status=2)
    program = log_in(scratch, address, "pal.do('orphan')")
    while [stop["message"] for stop in ados.wait()["stops"]] != ["orphan"]:
        pass
    ados("kill", "last")
    assert "NoAnswerError" in program.communicate()[1]
    assert ados.json("listen", "--socket", "mounted.sock")["address"] == address


def test_the_second_token_cannot_read_the_first_out_of_a_program(ados, scratch):
    listener = ados.json("listen", "--tcp")
    full, look = listener["address"], listener["look_address"]
    token = urlsplit(full).username
    log_in(scratch, full, f"cut = 'x' * 185 + {token!r}\npal.do({full!r})")
    ados.wait()
    assert token in ados("debug", "stack", full).stdout.decode()
    inside_pal = ["pal", "_remote", "registry", "dial", "args"]
    for action, *names in (["stack"], ["vars", "cut"], ["vars", *inside_pal]):
        shown = ados("--json", "debug", action, look, *names).stdout.decode()
        assert token[:8] not in shown and token[-8:] not in shown
        assert "*" * len(token) in shown
