"""The FileCheck tests. ctest passes the parameters `command`, `llvm_tools` and `output`.

Most tests of a refusal make one edit to a good kernel from inputs/, with sed. In a RUN line, a value's `%` is `%%`.
"""

import os
import shlex
from pathlib import Path

import lit.formats

here = Path(__file__).parent
command = shlex.quote(lit_config.params["command"])

config.name = "ir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".test"]
config.test_source_root = str(here)
config.test_exec_root = lit_config.params["output"]
config.environment["PATH"] = os.pathsep.join([lit_config.params["llvm_tools"], os.environ["PATH"]])
config.substitutions += [
    ("%{command}", command),
    ("%{emit}", f"{command} emit"),
    # `not` passes on an error, and fails on a crash.
    ("%{refused}", f"not {command} emit - --target genoa --stage schedule 2>&1"),
    ("%{expect}", "FileCheck %s --check-prefix"),
    *((f"%{{{kernel.stem}}}", shlex.quote(str(kernel))) for kernel in here.glob("inputs/*.mlir")),
]
config.recursiveExpansionLimit = 4
