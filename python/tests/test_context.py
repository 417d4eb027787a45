"""preserve_full_context and restore_full_context."""

import pytest

from ados import pal


def test_f18_modules_functions_and_classes_reach_another_process(scratch):
    saver = """
    import os.path as paths, threading
    rate, rows = 2, [1]
    alias = rows
    lock = threading.Lock()
    def scaled(n): return n * rate if pal else None
    class Box:
        def size(self): return scaled(len(rows))
    box = Box()
    print(pal.preserve_full_context())
    """
    saved = scratch.run(saver)
    assert saved.printed == ["['lock']"]
    assert "pal: not saved: lock (TypeError: cannot pickle '_thread.lock' object)" in saved.stderr
    restorer = """
    print(pal.restore_full_context())
    rate = 10
    print(paths.basename("a/b"), scaled(3), box.size(), isinstance(box, Box), alias is rows)
    """
    assert scratch.run(restorer).printed == ["[]", "b 30 10 True True"]


def test_f18_a_failed_save_leaves_the_old_snapshot_whole(scratch):
    scratch.run("x = 1; pal.preserve_full_context()")
    source = """
    import resource, signal
    x = bytes(100_000)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    pal.preserve_full_context()
    """
    assert "File too large" in scratch.run(source, status=1, PYTHONDONTWRITEBYTECODE="1").stderr
    assert scratch.run("pal.restore_full_context(); print(x)").printed == ["1"]
    assert {path.name for path in scratch.folder.iterdir()} == {
        "context_snapshot.pkl",
        "program.py",
    }


def test_f19_locals_and_names_like_modules_or_builtins_are_restored(scratch):
    source = """
    time, id = 1, 2
    def f(local):
        global time, id
        pal.preserve_full_context("snapshot")
        time = id = local = None
        pal.restore_full_context("snapshot")
        print(time, id, local)
    f(3)
    """
    assert scratch.run(source).printed == ["1 2 3"]


def test_at_a_stop_the_context_is_the_callers(scratch):
    source = "def f(x):\n    pal.do('go')\n    print(x)\nf(1)"
    commands = ("u", "_ = pal.preserve_full_context()", "x = 2", "_ = pal.restore_full_context()")
    assert scratch.run(source, *commands, "c").printed == ["1"]


def test_a_module_that_is_gone_is_named_and_the_rest_restored(scratch):
    helper = scratch.write("helper.py", "")
    scratch.run("import helper; x = 1; pal.preserve_full_context()")
    helper.unlink()
    assert scratch.run("print(pal.restore_full_context(), x)").printed == ["['helper'] 1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "was not written by"),
        (b"\x80\x04junk", "was not written by"),
        (b'{"format": "ados context 1", "python": "cpython 2.7"}\n', "saved by cpython 2.7"),
    ],
)
def test_a_file_that_is_no_snapshot_for_this_python_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        pal.restore_full_context(tmp_path / "file")
