"""The hardening that cmake/Compiler.cmake asks for shows in the programs themselves."""

import platform
import re

import pytest

from lab import BUILD, need_program, run

pytestmark = pytest.mark.parametrize("program", ["botguardd", "botguardctl"])


def test_the_program_is_position_independent_and_its_tables_are_read_only(program):
    elf = run(need_program("readelf"), "--wide", "--segments", "--dynamic", BUILD / program).stdout
    assert re.search(r"FLAGS_1.* NOW PIE", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)


def test_the_program_checks_its_buffers_and_its_indexes(program):
    symbols = run(need_program("readelf"), "--wide", "--dyn-syms", BUILD / program).stdout
    # Debian's static Boost.JSON brings these two, whatever our own flags are.
    assert set(re.findall(r" __(\w+)_chk@", symbols)) - {"snprintf", "vsnprintf"}
    assert "__glibcxx_assert_fail" in symbols


@pytest.mark.skipif(platform.machine() != "x86_64", reason="looks for x86-64 instructions")
def test_the_program_guards_its_stack_and_marks_its_branch_targets(program):
    code = (BUILD / program).read_bytes()
    # The load of a canary, mov %fs:0x28,%rax. Boost.JSON brings under 200 of its own.
    assert code.count(b"\x64\x48\x8b\x04\x25\x28\0\0\0") > 500
    # sub $0x1000,%rsp, then a write to (%rsp), as g++ and clang spell it.
    assert re.search(rb"\x48\x81\xec\x00\x10\x00\x00\x48(\x83\x0c|\xc7\x04)\x24", code)
    # endbr64. The C runtime brings a few of its own.
    assert code.count(b"\xf3\x0f\x1e\xfa") > 1000
