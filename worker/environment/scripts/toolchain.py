"""Installs one package from a conda channel: CHANNEL PACKAGE CONSTRAINT PREFIX.

Prints the installed version, or nothing if the channel has none that fits.
"""

import asyncio
import os
import re
import sys

from rattler import VirtualPackage, install, solve  # type: ignore[import-not-found]
from rattler.exceptions import SolverError  # type: ignore[import-not-found]

# The image has a C compiler of its own.
C_TOOLCHAIN = re.compile(r"gcc_impl|binutils|ld_impl|sysroot|kernel-headers|libsanitizer|.*-devel_")
# These are scripts, which run on the Node that the repository asks for.
ALONE = ("pnpm", "yarn")


async def main(channel: str, package: str, constraint: str, prefix: str) -> None:
    try:
        records = await solve(
            [channel], [f"{package} {constraint}"], virtual_packages=VirtualPackage.detect()
        )
    except SolverError as error:
        print(error, file=sys.stderr)
        return
    by_name = {record.name.normalized: record for record in records}
    names = [package] if package in ALONE else by_name
    wanted = [by_name[name] for name in names if not C_TOOLCHAIN.match(name)]
    await install(wanted, prefix, show_progress=False)
    print(by_name[package].version)


asyncio.run(main(*sys.argv[1:]))
sys.stdout.flush()
# The library's threads can crash an interpreter that is shutting down.
os._exit(0)
