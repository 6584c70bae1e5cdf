"""Adds the programs to the wheel, if HUTCH_TREE names an unpacked `hutch-VERSION-linux-ARCH`."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILES = (
    "bin/hutch",
    "libexec/hutch/hutch-worker",
    "share/doc/hutch/LICENSE",
    "share/doc/hutch/NOTICES",
)
# The programs are linked statically, so they run with any C library.
SYSTEMS = ("manylinux2014", "manylinux_2_17", "musllinux_1_1")


class AddPrograms(BuildHookInterface):  # type: ignore[type-arg]  # generic only in later versions
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tree = os.environ.get("HUTCH_TREE")
        if not tree:
            return
        architecture = tree.rpartition("-")[2]
        platforms = ".".join(f"{system}_{architecture}" for system in SYSTEMS)
        build_data["tag"] = f"py3-none-{platforms}"
        build_data["pure_python"] = False
        for file in FILES:
            build_data["force_include"][f"{tree}/{file}"] = f"hutch/_programs/{file}"
