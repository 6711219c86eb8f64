"""Checks and reads SPIR-V with SPIRV-Tools, which share no code with the compiler."""

import math
import subprocess
from pathlib import Path

from driver import ROOT, unavailable


def tool(name, *arguments):
    # Debian's copies predate cooperative matrices.
    path = ROOT / ".tools/spirv-tools/bin" / name
    if not path.exists():
        unavailable(f"{path} is missing; `tools/setup test` installs it")
    result = subprocess.run([path, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def words_after_header(path):
    return Path(path).read_bytes()[5 * 4 :]


class Module:
    """A valid module. An instruction is its opcode and then its operands, without its result."""

    def __init__(self, path):
        tool("spirv-val", "--target-env", "vulkan1.2", path)
        self.instructions, self.definitions = [], {}
        for line in tool("spirv-dis", "--raw-id", "--no-header", path).splitlines():
            words = line.split()
            if words[1:2] == ["="]:
                self.definitions[words[0]] = words = words[2:]
            self.instructions.append(words)

    def operands(self, opcode):
        return [words[1:] for words in self.instructions if words[:1] == [opcode]]

    def capabilities(self):
        return {name.removesuffix("KHR") for (name,) in self.operands("OpCapability")}

    def modes(self, name):
        return [[*map(int, sizes)] for _, mode, *sizes in self.operands("OpExecutionMode") if mode == name]

    def constant(self, name):
        return int(self.definitions[name][2])

    def bytes_of(self, type_name):
        match self.definitions[type_name]:
            case ["OpTypeInt" | "OpTypeFloat", bits, *_]:
                return int(bits) // 8
            case ["OpTypeVector", element, count]:
                return self.bytes_of(element) * int(count)
            case ["OpTypeArray", element, count]:
                return self.bytes_of(element) * self.constant(count)
            case ["OpTypeStruct", *members]:
                return sum(map(self.bytes_of, members))
        raise AssertionError(f"no size is known for {self.definitions[type_name]}")

    def workgroup_bytes(self):
        pointers = (pointer for pointer, storage, *_ in self.operands("OpVariable") if storage == "Workgroup")
        return sum(self.bytes_of(self.definitions[pointer][2]) for pointer in pointers)

    def invocations(self):
        (sizes,) = self.modes("LocalSize")
        return math.prod(sizes)

    def scalar_name(self, type_name):
        """As a device's description spells it, but with every integer signed: the multiplication says which are."""
        opcode, bits, *rest = self.definitions[type_name]
        return ("i" if opcode == "OpTypeInt" else "bf" if rest == ["BFloat16KHR"] else "f") + bits

    def matrix_units(self):
        """Those that it multiplies with, such as "f16:f32:16x8x16"."""
        units = set()
        for result, left, _, _, *flags in self.operands("OpCooperativeMatrixMulAddKHR"):
            _, total, _, rows, columns, _ = self.definitions[result]
            _, operand, _, _, depth, _ = self.definitions[self.definitions[left][1]]
            types = f"{self.scalar_name(operand)}:{self.scalar_name(total)}"
            if "MatrixASigned" not in "".join(flags):
                types = types.replace("i", "u")
            units.add(f"{types}:{'x'.join(str(self.constant(size)) for size in (rows, columns, depth))}")
        return units
