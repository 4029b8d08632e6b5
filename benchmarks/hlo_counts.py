"""Kernels, bytes and waits for the host in the text of an optimised XLA module, by part.

A kernel reads each operand and writes each result once; caches are ignored. Of an array that is
only sliced or gathered, it reads what it takes; of one updated in place, it moves the update.
A loop of known length counts once a trip. Any other loop counts once, and a switch as its dearest
case; each of those makes a GPU wait for the host.
"""

import collections
import dataclasses
import math
import re
from collections.abc import Sequence

PARTS = ("encoder", "attention", "gru", "output_layer", "optimiser", "other")
MEASURES = ("kernels", "bytes", "waits")

_NO_KERNEL = {"parameter", "constant", "bitcast", "tuple", "get-tuple-element", "opt-barrier"}
_NO_KERNEL |= {"partition-id", "replica-id", "after-all", "add-dependency"}
_READS_PART = ("gather", "slice", "dynamic-slice")
_UPDATE_AT = {"dynamic-update-slice": 1, "scatter": 2}  # Which operand is written into the first.
_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"%(\S+) = (\(.*?\)|\S+) ([\w-]+)\(([^)]*)\)(.*)")
_ARRAY = re.compile(r"(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]")

Counts = collections.Counter[tuple[str, str]]  # By part and measure.


@dataclasses.dataclass(frozen=True, eq=False)
class _Instruction:
    opcode: str
    results: list[int]  # In bytes.
    operands: list["_Instruction"]
    attributes: str

    @property
    def size(self) -> int:
        has_workspace = self.opcode == "custom-call" and re.search("cublas|cudnn", self.attributes)
        return sum(self.results[:-1] if has_workspace and self.results[1:] else self.results)

    def called(self, attribute: str) -> list[str]:
        names = re.search(rf"\b(?:{attribute})=(\{{.*?\}}|%[\w.-]+)", self.attributes)
        return re.findall(r"%([\w.-]+)", names[1]) if names else []

    def part(self, parts: Sequence[str], outer: str) -> str:
        name = re.search(r'op_name="(.*?)"', self.attributes)
        scopes = set(re.split(r"\W", name[1])) if name else set()
        return next((part for part in parts if part in scopes), outer)


def _instructions(body: str) -> list[_Instruction]:
    """In order, so the last is the root unless one is marked."""
    named: dict[str, _Instruction] = {}
    for name, shape, opcode, operands, attributes in _INSTRUCTION.findall(body):
        sizes = [
            int(bits or 8) * math.prod(map(int, filter(None, lengths.split(",")))) // 8
            for bits, lengths in _ARRAY.findall(shape)
        ]
        given = [named[each] for each in re.findall(r"%([\w.-]+)", operands)]
        named[name] = _Instruction(opcode, sizes, given, attributes)
    root = re.search(r"ROOT %(\S+)", body)
    return sorted(named.values(), key=lambda each: bool(root) and each is named[root[1]])


def _source(instruction: _Instruction) -> _Instruction:
    return _source(instruction.operands[0]) if instruction.opcode == "bitcast" else instruction


def _fused_bytes(body: list[_Instruction]) -> int:
    taken: collections.Counter[_Instruction] = collections.Counter()
    for user in body:
        for place, operand in enumerate(user.operands if user.opcode != "bitcast" else ()):
            if place == 0 and user.opcode in _UPDATE_AT:
                continue
            partly = place == 0 and user.opcode in _READS_PART
            taken[_source(operand)] += user.size if partly else operand.size
    read = sum(min(x.size, taken[x]) for x in body if x.opcode == "parameter")
    outputs = map(_source, body[-1].operands if body[-1].opcode == "tuple" else body[-1:])
    return read + sum(
        (x.operands[_UPDATE_AT[x.opcode]] if x.opcode in _UPDATE_AT else x).size for x in outputs
    )


def count(module: str, parts: Sequence[str] = PARTS) -> dict[str, dict[str, int]]:
    """Each part's measures, and their "total". A part is a named scope, or "other"."""
    found = _COMPUTATION.findall(re.sub(r"/\*.*?\*/", "", module))
    bodies = {name: _instructions(body) for _, name, body in found}

    def walk(name: str, outer: str) -> Counts:
        counts: Counts = collections.Counter()
        for each in bodies[name]:
            part = each.part(parts, outer)
            if each.opcode in _NO_KERNEL or each.opcode.endswith("-done"):
                continue
            if each.opcode == "while":
                trips = re.search(r"known_trip_count\W+n\W+(\d+)", each.attributes)
                body = walk(each.called("body")[0], part)
                counts.update({k: n * (int(trips[1]) if trips else 1) for k, n in body.items()})
                counts[part, "waits"] += not trips
            elif each.opcode == "conditional":
                names = each.called("branch_computations") or [
                    each.called(f"{case}_computation")[0] for case in ("true", "false")
                ]
                counts.update(max((walk(x, part) for x in names), key=collections.Counter.total))
                counts[part, "waits"] += 1
            elif each.opcode in ("call", "async-start"):
                counts.update(walk(each.called("to_apply|calls")[0], part))
            else:
                counts[part, "kernels"] += 1
                counts[part, "bytes"] += (
                    _fused_bytes(bodies[each.called("calls")[0]])
                    if each.opcode in ("fusion", "fusion-start")
                    else each.size + sum(operand.size for operand in each.operands)
                )
        return counts

    counts = walk(next(name for entry, name, _ in found if entry), "other")
    table = {part: {what: counts[part, what] for what in MEASURES} for part in parts}
    return table | {"total": {what: sum(x[what] for x in table.values()) for what in MEASURES}}
