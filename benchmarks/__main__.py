"""`python -m benchmarks [MODULE...]` measures, and prints one table. It exits 1 if one fails.

A benchmark is a module here with `measure() -> list[Row]`. It may list the packages of its peers
as a literal `PEERS`. Each runs in a process of its own, so that none warms or slows another.
"""

import argparse
import ast
import json
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

from benchmarks.rows import Row, table

HERE = Path(__file__).resolve().parent
_CHILD = """
import dataclasses, importlib, json, pathlib, sys
name, out = sys.argv[1:]
del sys.argv[1:]
rows = importlib.import_module(name).measure()
pathlib.Path(out).write_text(json.dumps([dataclasses.asdict(row) for row in rows]))
"""


def find_benchmarks(folder: Path) -> dict[str, list[str]]:
    """Peers, by module. Modules are read, not imported: their peers are not installed yet."""
    found = {}
    for path in sorted(folder.glob("*.py")):
        statements = ast.parse(path.read_bytes()).body
        if any(isinstance(s, ast.FunctionDef) and s.name == "measure" for s in statements):
            assigned = (s for s in statements if isinstance(s, ast.Assign))
            peers = [s.value for s in assigned if ast.unparse(s.targets[0]) == "PEERS"]
            found[path.stem] = list(ast.literal_eval(peers[0])) if peers else []
    return found


def python_with(name: str, peers: list[str]) -> Path:
    """An environment that sees the project's packages, with the peers laid over them."""
    if not peers:
        return Path(sys.executable)
    home = HERE.parent / ".cache" / "peers" / name
    python, installed = home / "bin" / "python", home / "peers.json"
    if not installed.exists() or json.loads(installed.read_text()) != peers:
        print(f"{name}: installing {' '.join(peers)}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
        ours = sysconfig.get_path("purelib")
        (packages / "project.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-warn-conflicts", *peers], check=True, stdout=sys.stderr)
        installed.write_text(json.dumps(peers))
    return python


def run(folder: Path, name: str, peers: list[str]) -> list[Row]:
    python, began = python_with(name, peers), time.monotonic()
    print(f"{name}: measuring", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "rows.json"
        command = [python, "-c", _CHILD, f"{folder.name}.{name}", out]
        subprocess.run(command, check=True, cwd=folder.parent, stdout=sys.stderr)
        print(f"{name}: took {time.monotonic() - began:.0f} s", file=sys.stderr)
        return [Row(**fields) for fields in json.loads(out.read_text())]


def main(arguments: list[str], folder: Path = HERE) -> int:
    found = find_benchmarks(folder)
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("modules", nargs="*", help=f"by default, all: {' '.join(found)}")
    chosen = parser.parse_args(arguments).modules or list(found)
    if unknown := [name for name in chosen if name not in found]:
        parser.error(f"{unknown[0]} is not a benchmark; choose from {', '.join(found)}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    machine += f", Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    rows: list[Row] = []
    failed = []
    for name in chosen:
        try:
            rows += run(folder, name, found[name])
        except subprocess.CalledProcessError:
            failed.append(name)
    print(table(rows), machine, sep="\n\n")
    if failed:
        print(f"error: these did not run; see above: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
