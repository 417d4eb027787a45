"""The package as a whole."""

import shutil

import jrf_pdb_agent_lib
from ados import pal
from programs import PACKAGE


def test_the_old_name_is_the_very_same_module():
    assert jrf_pdb_agent_lib is pal
    assert all(hasattr(pal, name) for name in pal.__all__)


def test_importing_loads_next_to_nothing(scratch):
    source = (
        "import sys; a = set(sys.modules); import jrf_pdb_agent_lib; print(*set(sys.modules) - a)"
    )
    loaded = set(scratch.python("-c", source).stdout.split())
    ours = {"ados", "ados.pal", "jrf_pdb_agent_lib"}
    assert ours <= loaded <= ours | {"__future__", "contextvars", "_contextvars"}


def test_a_copy_in_a_project_works_with_nothing_installed(scratch):
    shutil.copytree(PACKAGE / "ados", scratch.folder / "ados")
    program = scratch.program("print(pal.do('go'))")
    run = scratch.python("-S", program, commands=("u", "pal.RESULT = 1", "c"), PYTHONPATH="")
    assert run.printed == ["1"]


def test_a_probe_loaded_under_another_name_shares_the_registry(scratch):
    shutil.copytree(PACKAGE / "ados" / "_probe", scratch.folder / "embedded")
    source = """
    import ados._probe.stop as installed, embedded.prompt, embedded.stop
    print(installed.registry is embedded.stop.registry, installed.Stop is embedded.stop.Stop)
    """
    assert scratch.run(source).printed == ["True False"]
