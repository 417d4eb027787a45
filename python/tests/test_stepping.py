"""Breakpoints and steps, from `ados debug` and from an editor."""

import json
import sys

from binary import values

PROGRAM = """\
def price(count):
    net = count * 10
    return net + 1

def bill(counts):
    total = 0
    for count in counts:
        # Each in turn.
        total += price(count)
    return total

print(bill([1, 2, 3]))
"""


def place(reply):
    return reply["frame"]["function"], reply["frame"]["line"]


def test_steps_over_in_and_out_each_show_where_they_end(ados):
    (stop,) = ados.hold(PROGRAM, "--break", "program.py:6")["stops"]
    assert (stop["reason"], stop["line"]) == ("breakpoint", 6)
    assert [place(ados.debug("step")) for _ in range(2)] == [("bill", 7), ("bill", 9)]
    inside = ados.debug("step", "--in")
    assert (place(inside), values(inside["locals"])) == (("price", 2), {"count": "1"})
    assert inside["next_stop"] == ados.wait()["stops"][0]["id"]
    ados.debug("eval", "count = 100")
    outside = ados.debug("step", "--out")
    assert (place(outside), values(outside["locals"])["total"]) == (("bill", 7), "1001")
    assert ">  9 |         total += price(count)" in ados("debug", "step", "last").stdout.decode()
    assert place(ados.debug("step")) == ("bill", 7)
    assert ados.debug("step", "--out")["outcome"] == "exited"
    assert ados.last_line() == "1053"


def test_breakpoints_are_set_with_conditions_listed_and_removed(ados):
    ados.hold(PROGRAM, "--break", "program.py:2 if count == 2")
    assert values(ados.debug("vars")["variables"]) == {"count": "2"}
    ados.debug("break", "program.py:2", "--remove")
    listed = ados.debug("break", "program.py:8", "--if", "total > 30")["breakpoints"]
    assert [(each["line"], each["condition"]) for each in listed] == [(9, "total > 30")]
    for wrong, why in [
        (["program.py:9", "--if", "total >"], "SyntaxError"),
        (["program.py:99"], "no line 99"),
        (["nowhere.py:1"], "names no file"),
        (["program.py"], "not a place"),
        (["program.py:3", "--remove"], "no breakpoint"),
    ]:
        assert why in ados("debug", "break", "last", *wrong, status=2).stderr
    reply = ados.debug("continue", "--timeout", "30s")
    assert (place(reply), values(reply["locals"])["count"]) == (("bill", 9), "3")
    ados.debug("break", "program.py:10", "--if", "missing")
    ados.debug("continue")
    assert "condition raised NameError" in ados.wait()["stops"][0]["message"]
    ados.debug("continue")
    assert ados.last_line() == "63"


def test_a_statement_is_stopped_at_once_each_time_that_it_runs(ados):
    source = """\
        for turn in range(2):
            print(sum(n for n in range(3)),
                  len("ab"))
        """
    ados.hold(source, "--break", "program.py:2")
    assert values(ados.debug("continue", "--timeout", "30s")["locals"]) == {"turn": "1"}
    ados.debug("continue")
    assert ados.last_line() == "3 2"


def test_a_condition_that_does_not_compile_is_not_passed_over(ados):
    (stop,) = ados.hold(PROGRAM, "--break", "program.py:2 if count >")["stops"]
    assert "condition raised SyntaxError" in stop["message"]


def test_a_breakpoint_holds_in_a_thread_and_a_step_stays_in_its_coroutine(ados):
    ados.hold(
        """\
        import asyncio, threading
        async def fetch(name):
            await asyncio.sleep(0.01)
            return name
        async def both(): print(await asyncio.gather(fetch("a"), fetch("b")))
        threading.Thread(target=asyncio.run, args=[both()], name="loop").start()
        """,
        "--break=program.py:3 if name == 'b'",
    )
    reply = ados.debug("step")
    assert (reply["stop"]["thread"], place(reply)) == ("loop", ("fetch", 4))
    assert values(reply["locals"]) == {"name": "'b'"}


def test_an_order_can_be_stepped_from_and_no_tracer_stays(ados):
    ados.run("""
        import sys
        pal.do("look")
        after = 1
        print(sys.gettrace())
        """)
    assert place(ados.debug("step")) == ("<module>", 4)
    ados.debug("continue")
    assert ados.last_line().endswith("None")


def test_coverage_still_sees_every_line(ados, scratch):
    scratch.write("program.py", f"from ados import pal; pal.do('look')\n{PROGRAM}")
    ados("run", "--detach", "--", sys.executable, "-m", "coverage", "run", "program.py")
    ados.wait()
    ados.debug("break", "program.py:3", "--if", "count == 1")
    assert place(ados.debug("continue", "--timeout", "30s")) == ("price", 3)
    ados.debug("step")
    ados.debug("continue")
    assert ados.last_line() == "63"
    assert "100%" in scratch.python("-m", "coverage", "report", "program.py").stdout


class Editor:
    """Says only what the protocol's own specification has."""

    def __init__(self, adapter):
        self._adapter, self._sequence = adapter, 0

    def ask(self, command, **arguments):
        self._sequence += 1
        request = {"seq": self._sequence, "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self._adapter.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._adapter.stdin.flush()
        response = self.expect(request_seq=self._sequence)
        assert response["success"], response
        return response["body"]

    def expect(self, **fields):
        while True:
            length = int(self._adapter.stdout.readline().split(b":")[1])
            message = json.loads(self._adapter.stdout.read(length + 2))
            if fields.items() <= message.items():
                return message

    def next_place(self):
        thread = self.expect(event="stopped")["body"]["threadId"]
        return self.ask("stackTrace", threadId=thread)["stackFrames"][0]


def test_an_editor_stays_attached_from_stop_to_stop(ados, scratch):
    ados.hold(PROGRAM, "--break", "program.py:6")
    with ados.start("debug", "dap", "last") as adapter:
        editor = Editor(adapter)
        assert editor.ask("initialize", adapterID="ados")["supportsConditionalBreakpoints"]
        editor.expect(event="initialized")
        editor.ask("attach")
        source = {"path": str(scratch.folder / "program.py")}
        wanted = [{"line": 3, "condition": "count == 2"}]
        assert editor.ask("setBreakpoints", source=source, breakpoints=wanted)["breakpoints"] == [
            {"verified": True, "line": 3}
        ]
        editor.ask("setExceptionBreakpoints", filters=[])
        editor.ask("configurationDone")
        assert editor.next_place()["line"] == 6
        editor.ask("next", threadId=1)
        assert editor.next_place()["line"] == 7
        ados.debug("step")
        assert editor.next_place()["line"] == 9
        editor.ask("continue", threadId=1)
        scope = editor.ask("scopes", frameId=editor.next_place()["id"])["scopes"][0]
        listed = editor.ask("variables", variablesReference=scope["variablesReference"])
        assert values(listed["variables"]) == {"count": "2", "net": "20"}
        editor.ask("continue", threadId=1)
        assert adapter.wait(30) == 0
    assert ados.last_line() == "63"
