"""The second half of `make install`, which runs in the checkout once the core is installed.

Its arguments are a folder with the metadata of the previous installation's packages, and the
packages of ours that every installation gets.
"""

import sys
import sysconfig
from pathlib import Path

from letscode import LetscodeError
from letscode.builtin.plugin_admin.installer import run_installer
from letscode.builtin.plugin_admin.inventory import Package, chosen_packages, names_in, pinned_url
from letscode.builtin.plugin_admin.origin import OUR_PLUGINS, OurPackage, installer_words
from letscode.builtin.plugin_admin.uv_receipt import update_receipt

_OURS = {f"letscode-{name}" for name in OUR_PLUGINS}


def upgrade(previous: Path, everyday: list[str]) -> None:
    """Bring our packages to the core's commit, and install again any other that has gone."""
    chosen = chosen_packages(previous)
    editable = {package.name for package in chosen if package.editable}
    words = []
    for name in sorted(_OURS & {*everyday, *names_in(previous)}):
        words += installer_words(OurPackage(name, ""), editable=name in editable)
    run_installer("install", words, options=["--quiet", "--constraint", "constraints.txt"])
    # Otherwise `uv tool upgrade` would hold every later commit to this one's pins.
    update_receipt(drop_pins=True)

    installed = names_in(Path(sysconfig.get_path("purelib")))
    gone = [package for package in chosen if package.name not in installed]
    if words := [word for package in gone for word in _words_for(package)]:
        try:
            run_installer("install", words, options=["--quiet"])
        except LetscodeError as error:
            raise LetscodeError(
                f"{error} They were in your previous installation. Run `make install` again, or "
                f"delete {previous} to do without them."
            ) from None


def _words_for(package: Package) -> list[str]:
    origin = package.origin
    if package.path and not package.path.exists():
        print(f"{package.name} is left out, because {package.path} is gone.", file=sys.stderr)
        return []
    if package.path:
        return [*(["-e"] if package.editable else []), str(package.path)]
    if not origin:
        return [package.name]
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return [f"{package.name} @ {pinned_url(origin)}{inside}"]


if __name__ == "__main__":
    try:
        upgrade(Path(sys.argv[1]), sys.argv[2:])
    except LetscodeError as error:
        sys.exit(str(error))
