"""Our reader of DWARF line programs gives the rows that pyelftools does."""

import pytest
from elftools.elf.elffile import ELFFile

from ututil_simulators.toolchain.build import compile_object, link
from ututil_simulators.toolchain.lines import _run_line_program

# Long and short steps in address, and steps in line both ways, within several files and runs of code.
SOURCE = "".join(
    f'#line {1 + n * 7919 % 5000} "file{n % 3}.h"\n'
    f"inline int f{n}(int x) {{\n for (int i = 0; i < x; i++) {{\n {'x ^= i * x; ' * n} }}\n return x; }}\n"
    f"int g{n}() {{ return f{n}(2); }}\n"
    for n in range(1, 40)
)


@pytest.mark.parametrize("version", [4, 5])
def test_rows_agree(version):
    built = link([compile_object(SOURCE, [f"-gdwarf-{version}"])], ["-shared", "-nostdlib"])
    with built.path.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        program = dwarf.line_program_for_CU(next(dwarf.iter_CUs()))
        states = [entry.state for entry in program.get_entries() if entry.state]
        steps = dwarf.debug_line_sec.stream.getvalue()[
            program.program_start_offset : program.program_end_offset
        ]
    expected = [(s.address, None, 0) if s.end_sequence else (s.address, s.file, s.line) for s in states]
    assert len(expected) > 200
    assert list(_run_line_program(steps, program.header)) == expected
