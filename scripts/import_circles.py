"""Fail if modules import one another in a circle, in a function or for type checking included."""

import graphlib
import sys
from pathlib import Path

import grimp


def main() -> int:
    root = Path(__file__).parent.parent
    folders = [found.parent for found in root.glob("plugins/*/src/*/__init__.py")]
    sys.path += [str(folder.parent) for folder in folders]  # Not all of them are installed.
    packages = [folder.name for folder in folders]
    graph = grimp.build_graph("letscode", *packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        print("An import circle:", " -> ".join(reversed(error.args[1])))
        return 1
    print(f"No import circles among {len(imports)} modules.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
