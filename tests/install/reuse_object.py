"""A compiler launcher that takes objects from the finished build, and compiles only what that lacks.

It lets each route configure, link and install for real in seconds. ccache cannot, since the routes' paths differ.
"""

import hashlib
import os
import sys
from pathlib import Path


def value_of(flag, command):
    return command[command.index(flag) + 1]


def key_of(command):
    """The same for one source of one target with the same definitions of ours, wherever the tree and the build lie."""
    target = next(part for part in Path(value_of("-o", command)).parts if part.endswith(".dir"))
    definitions = " ".join(word for word in command if word.startswith("-DNKJIT_"))
    return target + hashlib.sha256(definitions.encode() + Path(value_of("-c", command)).read_bytes()).hexdigest()


if __name__ == "__main__":
    objects, *command = sys.argv[1:]
    built = Path(objects, key_of(command))
    if not built.exists():
        os.execvp(command[0], command)
    Path(value_of("-o", command)).write_bytes(built.read_bytes())
