"""Compiles the tests' own C# with Mono's `mcs`."""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

# Mono's System.Workflow.Activities is empty, so these stand for its attributes.
_ATTRIBUTES = """
namespace System.Workflow.Activities.Rules {
    public enum RuleAttributeTarget { Parameter, This }
""" + "".join(
    f"""
    [AttributeUsage(AttributeTargets.Method | AttributeTargets.Property, AllowMultiple = true)]
    public class {name} : Attribute {{
        public {name}(string path) {{ }}
        public {name}(string path, RuleAttributeTarget target) {{ }}
    }}"""
    for name in ("RuleReadAttribute", "RuleWriteAttribute", "RuleInvokeAttribute")
)


@cache
def compiled(source, name="Shop", references=()):
    """The path of the assembly, alone in its folder. It is built once a session. Without `mcs`, this skips."""
    if not shutil.which("mcs"):
        pytest.skip("Mono's mcs is not installed")
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if "System.Workflow.Activities.Rules" in source and "namespace System.Workflow" not in source:
        references = (*references, compiled(_ATTRIBUTES + "}", "RuleAttributes"))
    (folder / f"{name}.cs").write_text(source, encoding="utf-8")
    command = ["mcs", "-target:library", *(f"-reference:{each}" for each in references), f"{name}.cs"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder / f"{name}.dll"
