"""Puts the job server's jars in the wheel, and builds them first if they are out of date."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _is_stale(jar: Path, checkout: Path) -> bool:
    patterns = (
        "pom.xml",
        "runner-java/*/pom.xml",
        "runner-java/*/src/main/**/*",
        "native/**/*",
        "proto/*",
    )
    return not jar.exists() or any(
        source.stat().st_mtime > jar.stat().st_mtime
        for pattern in patterns
        for source in checkout.glob(pattern)
    )


class AddJars(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).parent
        build = checkout / "scripts" / "build"
        if not build.exists():
            raise RuntimeError("The package can be built only inside a checkout of StreamBox")
        jars = checkout / "dist" / "lib"
        if _is_stale(jars / "streambox-job-server.jar", checkout):
            subprocess.run([build, "java"], check=True)
        build_data["force_include"][str(jars)] = "streambox/jars"
        # One of the jars holds the engine's native library.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
