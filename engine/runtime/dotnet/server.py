"""The child process, which starts .NET and answers the engine's requests."""

from __future__ import annotations

import os
import shutil
import sys
import warnings
from importlib import import_module

from engine.runtime.child_process import parent_connection, send
from engine.runtime.dotnet.messages import Fault


def serve() -> None:
    """The first request holds the assembly. Each answer comes with what the code has printed meanwhile."""
    requests, answers = parent_connection()
    path, image = requests.get()
    fault = _start_runtime(image)
    if fault is None:
        from engine.runtime.dotnet.reflection import Reflector

        reflector = Reflector(path)
        fault, _ = reflector.answer("load", (image,), ())
    send((fault, ""), answers)
    while fault is None:
        send(reflector.answer(*requests.get()), answers)


def _start_runtime(image: bytes) -> Fault | None:
    warnings.simplefilter("ignore")
    # After a crash, Mono would start a debugger and leave its reports in the user's folder.
    os.environ.update(MONO_DEBUG="no-gdb-backtrace", MONO_CRASH_NOFILE="1")
    framework = "netfx" if sys.platform == "win32" else "mono"
    is_for_core = b".NETCoreApp,Version" in image and bool(shutil.which("dotnet"))
    runtimes = ("coreclr", framework) if is_for_core else (framework, "coreclr")
    causes = []
    for runtime in [named] if (named := os.environ.get("PYTHONNET_RUNTIME")) else runtimes:
        try:
            import_module("pythonnet").load(runtime)
            import_module("clr")
        except Exception as error:
            causes.append(f"{runtime}: {error.__cause__ or error}")
        else:
            return None
    remedy = ".NET Framework 4.7.2 or later" if sys.platform == "win32" else ".NET or Mono (on Debian, mono-devel)"
    return Fault("MissingRuntime", f"No .NET runtime could be started. Install {remedy}. ({'; '.join(causes)})")
