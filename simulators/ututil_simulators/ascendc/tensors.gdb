# Makes `print` show a tensor's values. It runs in gdb's own Python, which has none of our packages.
python
import re
import struct

UNSIZED_ELEMENTS = 32  # of a GlobalTensor that was given no size
NAMES = {"ututil::Float16<5>": "half", "_Float16": "half", "ututil::Float16<8>": "bfloat16_t"}
IN_UB = ("CO2", "VECIN", "VECOUT", "VECCALC")
POSITIONS = ("GM", "A1", "A2", "B1", "B2", "C1", "C2", "CO1", *IN_UB)  # as TPosition begins


def word_at(address):
    return struct.unpack("Q", bytes(gdb.selected_inferior().read_memory(address, 8)))[0]


def ub_base(known=[]):
    """The second word of runtime.cpp's `awake`. A kernel with cube cores is two libraries, each with its own."""
    if not known:
        listed = gdb.execute("info variables ^(anonymous namespace)::awake$", to_string=True)
        known += [int(address, 16) for address in re.findall(r"0x[0-9a-f]+", listed)]
    here = gdb.selected_frame().pc()
    return word_at(word_at(min(known, key=lambda address: (address < here, abs(address - here)))) + 8)


class TensorPrinter:
    def __init__(self, value, kind):
        self.element = value.type.strip_typedefs().template_argument(0)
        size = self.element.sizeof
        if kind == "Global":
            self.address, self.count = int(value["address_"]), int(value["size_"])
            self.title = f"GM, {self.count} elements" if self.count else "GM, the first elements"
            self.count = (self.count or UNSIZED_ELEMENTS) if self.address else 0
        else:
            place = value["address_"]
            position = dict(enumerate(POSITIONS)).get(int(place["logicPos"]), "not in UB")
            self.count = int(place["dataLen"]) // size
            self.title = f"{position} at byte {int(place['bufferAddr'])}, {self.count} elements"
            self.address = position in IN_UB and ub_base() + int(place["bufferAddr"])
        self.title = f"{kind}Tensor<{NAMES.get(str(self.element), self.element)}> ({self.title})"

    def to_string(self):
        return self.title

    def display_hint(self):
        return "array"

    def children(self):
        kind = self.element.strip_typedefs().unqualified()
        for index in range(self.count if self.address else 0):
            try:
                raw = bytes(gdb.selected_inferior().read_memory(self.address + index * kind.sizeof, kind.sizeof))
            except gdb.MemoryError:
                return
            if NAMES.get(str(kind)) == "bfloat16_t":
                shown = gdb.Value(b"\0\0" + raw, gdb.lookup_type("float"))
            elif NAMES.get(str(kind)) == "half":
                shown = gdb.Value(struct.pack("f", *struct.unpack("e", raw)), gdb.lookup_type("float"))
            else:
                shown = gdb.Value(raw, kind)
            yield str(index), int(shown) if kind.sizeof == 1 and kind.code == gdb.TYPE_CODE_INT else shown


def find_printer(value):
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_REF:
        value = value.referenced_value()
    kind = re.match(r"AscendC::(Local|Global)Tensor<[^()]*>$", value.type.strip_typedefs().unqualified().tag or "")
    return TensorPrinter(value, kind[1]) if kind else None


gdb.pretty_printers.append(find_printer)
end
