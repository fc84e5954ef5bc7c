"""Turns one OpenCL program into C: its embedded source, its host build and typed launchers.

usage: embed_kernels.py kernels/SUBJECT/NAME.cl OUTPUT_STEM

For each kernel (see kernels/lib/prelude.h) OUTPUT_STEM.h declares
`launch_KERNEL(Run *, u32 items, ...)`, which takes a DeviceBuffer for each GLOBAL pointer.
A kernel that the source declares as `static Kernel kernel_KERNEL;` gets no launcher and is private
to its program, so one header can give several programs their kernels.
"""

import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)".*$', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
KERNEL = re.compile(
    r"^(?:ITEM_KERNEL|GROUP_KERNEL\(([^)]+)\))\s+void\s+(\w+)\s*\(([^)]*)\)", re.MULTILINE
)
PARAMETER_LIST = re.compile(r"^#define (\w+_PARAMETERS)\s((?:.*\\\n)*.*)", re.MULTILINE)
ITEM_LANES = "128"  # work-items per group for item kernels on a GPU


@dataclass
class Parameter:
    type: str
    name: str

    @property
    def is_buffer(self) -> bool:
        return "*" in self.type

    @property
    def declaration(self) -> str:
        """No kernel gets one buffer twice, so its pointers never overlap."""
        return f"{self.type} {'restrict ' if self.is_buffer else ''}{self.name}"


@dataclass
class Kernel:
    name: str
    lanes: str | None  # None for an item kernel
    shared: str | None  # the type of its local memory
    parameters: list[Parameter]
    is_private: bool

    def call(self, index: str) -> str:
        shared = ["&shared_"] if self.shared else []
        return f"{self.name}({', '.join([index, *shared, *(p.name for p in self.parameters)])});"


def flatten(path: Path, seen: list[Path]) -> str:
    """The file with each quoted include replaced by its text, the first time it is named."""
    if path in seen:
        return ""
    seen.append(path)

    def expand(match: re.Match[str]) -> str:
        name = Path(match[1])
        return flatten(name if name.exists() else "build" / name, seen)

    return INCLUDE.sub(expand, path.read_text(encoding="utf-8"))


def find_kernels(source: str) -> list[Kernel]:
    kernels = []
    lists = {name: text.replace("\\", "") for name, text in PARAMETER_LIST.findall(source)}
    for match in KERNEL.finditer(source):
        parameters = []
        expanded = ",".join(lists.get(text.strip(), text) for text in match[3].split(","))
        for text in expanded.split(",")[1:]:
            name = re.findall(r"\w+", text)[-1]
            parameters.append(Parameter(" ".join(text[: text.rindex(name)].split()), name))
        shared = None
        if parameters and parameters[0].type.startswith("LOCAL"):
            shared = parameters.pop(0).type.removeprefix("LOCAL").rstrip("*").strip()
        is_private = f"static Kernel kernel_{match[2]};" in source
        kernels.append(Kernel(match[2], match[1], shared, parameters, is_private))
    return kernels


def device_entry(kernel: Kernel) -> str:
    """On a GPU each item has a work-item or a group; on a CPU a work-item takes a range of them.

    The hint keeps Intel's CPU runtime from vectorising across work-items, which takes it minutes.
    """
    parameters = "".join(f", {p.declaration}" for p in kernel.parameters)
    shared = f"__local {kernel.shared} shared_;" if kernel.shared else ""
    if kernel.lanes:
        on_gpu = kernel.call("first_ + (u32) get_group_id(0)")
    else:
        on_gpu = f"u32 i_ = first_ + (u32) get_global_id(0); if (i_ < end_) {kernel.call('i_')}"
    return f"""
#if GPU_SHAPE
__kernel __attribute__((reqd_work_group_size({kernel.lanes or ITEM_LANES}, 1, 1)))
#else
__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(uint16)))
#endif
void run_{kernel.name}(u32 first_, u32 end_, u32 grain_{parameters})
{{
    {shared}
#if GPU_SHAPE
    {on_gpu}
#else
    u32 from_ = first_ + (u32) get_global_id(0) * grain_;
    for (u32 i_ = from_; i_ < end_ && i_ - from_ < grain_; i_++) {kernel.call("i_")}
#endif
}}
"""


def host_entry(kernel: Kernel, program: str) -> str:
    """See HOST_ENTRY in src/device/kernel.h."""
    parameters = "".join(f", {p.declaration}" for p in kernel.parameters)
    arguments = "".join(
        f", arguments_[{i}]" if p.is_buffer else f", *({p.type} *) arguments_[{i}]"
        for i, p in enumerate(kernel.parameters)
    )
    shared = f"\t{kernel.shared} shared_;\n" if kernel.shared else ""
    sizes = ", ".join("0" if p.is_buffer else f"sizeof({p.type})" for p in kernel.parameters)
    entry = f"{program}_{kernel.name}"
    return f"""
INLINE void
range_{kernel.name}(u32 first_, u32 end_{parameters})
{{
{shared}\tfor (u32 i_ = first_; i_ < end_; i_++)
\t\t{kernel.call("i_")}
}}

extern HostEntry {entry}, {entry}_avx2;

void
HOST_ENTRY({entry})(u32 first_, u32 end_, void *const *arguments_)
{{
\trange_{kernel.name}(first_, end_{arguments});
}}

#ifndef HOST_AVX2
{"static " if kernel.is_private else ""}Kernel kernel_{kernel.name} = {{
\t.program = &{program}, .name = "run_{kernel.name}", .host = HOST_ENTRIES({entry}),
\t.is_group = {"true" if kernel.lanes else "false"}, .lanes = {kernel.lanes or ITEM_LANES},
\t.argument_count = {len(kernel.parameters)}, .argument_sizes = {{{sizes}}}}};
#endif
"""


def launcher(kernel: Kernel) -> str:
    parameters = "".join(
        f", {'DeviceBuffer *' if p.is_buffer else p.type} {p.name}" for p in kernel.parameters
    )
    arguments = ", ".join(
        p.name if p.is_buffer else f"(void *) &{p.name}" for p in kernel.parameters
    )
    return f"""
extern Kernel kernel_{kernel.name};

static inline void
launch_{kernel.name}(Run *run_, u32 items_{parameters})
{{
\tvoid *arguments_[] = {{{arguments}}};

\trun_launch(run_, &kernel_{kernel.name}, items_, arguments_);
}}
"""


def c_string(text: str) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"

    lines = text.encode().splitlines(keepends=True)
    return "\n".join('"' + "".join(map(escape, line)) + '"' for line in lines)


def main() -> None:
    path, stem = Path(sys.argv[1]), Path(sys.argv[2])
    files: list[Path] = []
    source = COMMENT.sub(" ", flatten(path, files))
    kernels = find_kernels(source)
    source += "".join(map(device_entry, kernels))
    name = f"{path.parent.name}_{path.stem}"
    program = f"program_{name}"
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    banner = f"/* Generated from {path}. */\n"
    types = "".join(f'#include "{f}"\n' for f in files if f.name.endswith("_types.h"))

    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".c").write_text(
        f'{banner}#include "{path}"\n#include "device/kernel.h"\n\n'
        "#ifndef HOST_AVX2\n"
        f'Program {program} = {{.name = "{name}", .subject = "{path.parent.name}",\n'
        f".has_vectors = {int(any(f.name == 'vector.h' for f in files))},\n"
        f'.digest = "{digest}", .source =\n{c_string(source)}}};\n\n'
        f"__attribute__((constructor)) static void\nenlist(void)\n"
        f"{{\n\tprogram_enlist(&{program});\n}}\n#endif\n"
        + "".join(host_entry(k, program) for k in kernels)
    )
    header = (
        f'{banner}#pragma once\n#include "device/device.h"\n{types}\nextern Program {program};\n'
        + "".join(launcher(k) for k in kernels if not k.is_private)
    )
    stem.with_suffix(".h").write_text(header)
    names = " ".join(map(str, files))
    stem.with_suffix(".deps").write_text(f"{stem}.c {stem}.h: {names}\n{names}:\n")


if __name__ == "__main__":
    main()
