"""Reads a cubin through nvdisasm: its instructions, its data, and what the driver is told of each kernel."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.translation.source import cluster_along_x
from gpucodegen.errors import UserError

INSTRUCTION_BYTES = 16
_WHEEL = "nvidia-cuda-nvdisasm"

_LABEL = r"^(?P<label>[^\s:]+):$"
_ENCODING = r"\s*/\* 0x(\w{16}) \*/"
_CODE = re.compile(rf"{_LABEL}|^\s+/\*\w+\*/\s+(.*?)\s*;{_ENCODING}{_ENCODING}", re.M)
_DATA = re.compile(rf"{_LABEL}|\s\.(byte|short|word|dword|zero|align)\s+(.*?)\s*$", re.M)
_WIDTHS = {"byte": 1, "short": 2, "word": 4, "dword": 8}
_REMARK = re.compile(r'\s*\(\*".*?"\*\)|\.reuse')


def disassemble(cubin: bytes) -> str:
    try:
        tool = metadata.distribution(_WHEEL).locate_file("nvidia/cu13/bin/nvdisasm")
    except metadata.PackageNotFoundError:
        raise UserError(f"reading SASS needs nvdisasm: run `pip install {_WHEEL}` (Linux only)") from None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cubin").write_bytes(cubin)
        command = [str(tool), "--print-instruction-encoding", "--no-dataflow", "kernel.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UnsupportedKernel(f"nvdisasm cannot read kernel.cubin: {done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    encoding: int

    def __str__(self) -> str:
        return f"/*{self.address:04x}*/ {self.text}"

    def parts(self) -> tuple[str, str, list[str]]:
        """The guard, the opcode with its modifiers, and the operands."""
        words = self.text.replace(",", " ").split()
        guard = words.pop(0)[1:] if words[0].startswith("@") else "PT"
        return guard, words[0], words[1:]

    @property
    def immediate(self) -> int:
        """Its 32 bits. The text does not tell one NaN from another."""
        return self.encoding >> 32 & 0xFFFF_FFFF

    @property
    def scoreboards(self) -> set[int]:
        """Those that count it until it has written its results, or has read its operands."""
        return {self.encoding >> 110 & 7, self.encoding >> 113 & 7} - {7}


@dataclass(frozen=True)
class Data:
    """A section. `references` are the words that hold an address: offset, width and symbol."""

    contents: bytes
    labels: dict[str, int]
    references: list[tuple[int, int, str]]


@dataclass(frozen=True)
class Kernel:
    name: str
    code: list[Instruction]
    labels: dict[str, int]
    parameters_start: int  # in constant bank 0. Padding may come before the first.
    parameters: list[range]  # of bytes in that bank
    banks: dict[int, Data]
    registers: int
    stack_bytes: int
    shared_bytes: int
    block: tuple[int, ...] | None  # if it insists on one
    cluster: int  # workgroups along x
    used_bytes: dict[int, int]  # A mask, by the address of each load that the back end has widened.


class Listing:
    def __init__(self, text: str) -> None:
        if not (target := re.search(r"(?:\.target\s+sm_|EF_CUDA_SM)(\d+)", text)):
            raise UnsupportedKernel("kernel.cubin holds no code; build it again")
        self.architecture = int(target[1])
        _, *pieces = re.split(r"^\s+\.section\s+([^\s,]+).*$", text, flags=re.M)
        self._sections = dict(zip(pieces[::2], pieces[1::2], strict=True))

    def variables(self) -> dict[str, bytes]:
        """Those in global memory."""
        found = {}
        for section in (".nv.global", ".nv.global.init"):
            data = self._data(section)
            for name, end in re.findall(r"\.size\s+(\S+),\((\S+) - ", self._sections.get(section, "")):
                found[name] = data.contents[data.labels[name] : data.labels.get(end)]
        return found

    def kernel(self, name: str) -> Kernel:
        if f".text.{name}" not in self._sections:
            raise UnsupportedKernel(f"kernel.cubin does not define the kernel {name}; build it again")
        code: list[Instruction] = []
        labels = {}
        for label, text, low, high in _CODE.findall(self._sections[f".text.{name}"]):
            address = len(code) * INSTRUCTION_BYTES
            if label:
                labels[label] = address
            else:
                code.append(Instruction(address, _REMARK.sub("", text), int(high + low, 16)))
        banks = {
            int(bank[1]): self._data(section)
            for section in self._sections
            if (bank := re.fullmatch(rf"\.nv\.constant(\d+)(?:\.{re.escape(name)})?", section))
        }
        own = f".nv.info.{name}"
        start = next((_numbers(each, 2)[2] for each in self._attributes(own, "PARAM_CBANK")), 0)
        fields = sorted(_numbers(each, 2)[2:] for each in self._attributes(own, "KPARAM_INFO"))
        return Kernel(
            name=name,
            code=code,
            labels=labels,
            parameters_start=start,
            parameters=[range(start + at, start + at + (size >> 2)) for _, at, _, size in fields],
            banks=banks,
            registers=self._total("REGCOUNT", name),
            stack_bytes=self._total("MIN_STACK_SIZE", name),
            shared_bytes=len(self._data(f".nv.shared.{name}").contents),
            block=next((_numbers(each, 4) for each in self._attributes(own, "REQNTID")), None),
            cluster=cluster_along_x(
                name, next((_numbers(each, 4) for each in self._attributes(own, "CTA_PER_CLUSTER")), ())
            ),
            used_bytes={
                labels[label.removesuffix("@srel")]: _numbers(each, 4)[offset // 4]
                for each in self._attributes(own, "UNUSED_LOAD_BYTE_OFFSET")
                for offset, _, label in each.references
                if label.endswith("@srel")
            },
        )

    def _total(self, attribute: str, kernel: str) -> int:
        each = self._attributes(".nv.info", attribute)
        return max(_numbers(data, 4)[1] for data in each if data.references[-1][2] == f"index@({kernel})")

    def _attributes(self, section: str, name: str) -> list[Data]:
        blocks = self._sections.get(section, "").split("//----- nvinfo : EIATTR_")[1:]
        return [_assembled(block) for block in blocks if block.split(None, 1)[0] == name]

    def _data(self, section: str) -> Data:
        return _assembled(self._sections.get(section, ""))


def _numbers(attribute: Data, width: int) -> tuple[int, ...]:
    """What follows its header."""
    contents = attribute.contents
    return tuple(int.from_bytes(contents[at : at + width], "little") for at in range(4, len(contents), width))


def _assembled(text: str) -> Data:
    contents, labels, references = bytearray(), {}, []
    for label, directive, arguments in _DATA.findall(text):
        if label:
            labels[label] = len(contents)
        elif directive in ("zero", "align"):
            contents += bytes(int(arguments) if directive == "zero" else -len(contents) % int(arguments))
        else:
            for item in arguments.split(", "):
                if not (is_number := item.startswith("0x")):
                    references.append((len(contents), _WIDTHS[directive], item))
                contents += (int(item, 16) if is_number else 0).to_bytes(_WIDTHS[directive], "little")
    return Data(bytes(contents), labels, references)
