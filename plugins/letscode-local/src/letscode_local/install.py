"""Finding llama-server, or installing conda-forge's build of it."""

import shutil
from pathlib import Path

from letscode import Context, FileLock, LetscodeError
from letscode_local.consent import agree_to_download


async def llama_server(folder: Path, ctx: Context) -> Path:
    if found := shutil.which("llama-server"):
        return Path(found).absolute()
    prefix = folder / "llama.cpp"
    program, complete = prefix / "bin" / "llama-server", prefix / "complete"
    waiting = "Waiting for another letscode to install llama.cpp."
    with await FileLock(folder / "install.lock").wait(lambda: ctx.ui.notify(waiting)):
        if not (complete.exists() and program.exists()):
            shutil.rmtree(prefix, ignore_errors=True)
            packages = folder / "packages"
            try:
                await _install(prefix, packages, ctx)
            except LetscodeError:
                raise
            except Exception as error:  # py-rattler's errors have no common base.
                raise LetscodeError(
                    f"Could not install llama.cpp from conda-forge: {str(error).strip()}\n"
                    "Check the network and try again, or put a llama-server on PATH."
                ) from None
            complete.touch()
            shutil.rmtree(packages, ignore_errors=True)
    return program


async def _install(prefix: Path, packages: Path, ctx: Context) -> None:
    ctx.ui.notify("There is no llama-server on PATH. Looking for a build on conda-forge.")
    import rattler
    from rattler.exceptions import SolverError

    features = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    gateway = rattler.Gateway(cache_dir=packages / "index")

    async def solve(spec: str) -> list[rattler.RepoDataRecord]:
        return await rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=features)

    # Only CUDA has builds of its own: the plain ones use Metal on a Mac and Vulkan on Linux.
    cuda = any(feature.into_generic().name.normalized == "__cuda" for feature in features)
    try:
        records = await solve("llama.cpp * cuda*" if cuda else "llama.cpp")
    except SolverError:
        if not cuda:
            raise
        ctx.ui.notify("No CUDA build suits this driver, so a plain one is used.", "warning")
        records = await solve("llama.cpp * cpu*")
    build = next(record for record in records if record.name.normalized == "llama.cpp")
    size = sum(record.size or 0 for record in records)
    await agree_to_download(f"llama.cpp {build.version} {build.build}", size, prefix.parent, ctx)
    await rattler.install(records, prefix, cache_dir=packages / "files", show_progress=False)
