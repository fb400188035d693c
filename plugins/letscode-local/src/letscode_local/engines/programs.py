"""Finding the program that runs models, or installing one from conda-forge."""

import shutil
from pathlib import Path

from letscode import Context, FileLock, LetscodeError
from letscode_local import machine
from letscode_local.downloads.consent import agree_to_download


async def fastest_program(folder: Path, ctx: Context) -> Path:
    """Find or install the fastest engine for this machine: `llama-server` or `ollama`."""
    if found := shutil.which("llama-server"):
        return Path(found).absolute()
    if not machine.computes_on_x86():
        return await llama_cpp(folder, ctx)
    # conda-forge builds llama.cpp without vector instructions. Ollama picks them as it starts.
    try:
        ollama = await _installed("ollama", "ollama", folder, ctx)
    except LetscodeError as error:
        if not _is_complete(folder / "llama.cpp", "llama-server"):
            raise
        ctx.ui.notify(f"Using the slower llama.cpp that is already here. {error}", "warning")
        return await llama_cpp(folder, ctx)
    carried = folder / "ollama/lib/ollama/llama-server"
    return carried if carried.exists() else ollama


async def llama_cpp(folder: Path, ctx: Context) -> Path:
    return await _installed("llama.cpp", "llama-server", folder, ctx)


async def _installed(package: str, program: str, folder: Path, ctx: Context) -> Path:
    prefix = folder / package
    waiting = f"Waiting for another letscode to install {package}."
    with await FileLock(folder / "install.lock").wait(lambda: ctx.ui.notify(waiting)):
        if not _is_complete(prefix, program):
            shutil.rmtree(prefix, ignore_errors=True)
            downloads = folder / "packages"
            try:
                await _install(package, prefix, downloads, ctx)
            except LetscodeError:
                raise
            except Exception as error:  # py-rattler's errors have no common base.
                raise LetscodeError(
                    f"Could not install {package} from conda-forge: {str(error).strip()}\n"
                    "Check the network and try again, or put a llama-server on PATH."
                ) from None
            (prefix / "complete").touch()
            shutil.rmtree(downloads, ignore_errors=True)
    return prefix / "bin" / program


def _is_complete(prefix: Path, program: str) -> bool:
    return (prefix / "complete").exists() and (prefix / "bin" / program).exists()


async def _install(package: str, prefix: Path, downloads: Path, ctx: Context) -> None:
    ctx.ui.notify(f"There is no llama-server on PATH. Looking for {package} on conda-forge.")
    import rattler
    from rattler.exceptions import SolverError

    features = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    gateway = rattler.Gateway(cache_dir=downloads / "index")

    async def solve(build: str) -> list[rattler.RepoDataRecord]:
        specs = [f"{package} * {build}"]
        return await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=features)

    # Only CUDA has builds of its own: the plain ones use Metal on a Mac and Vulkan on Linux.
    if package == "ollama":
        records = await solve("cpu*")
    elif any(feature.into_generic().name.normalized == "__cuda" for feature in features):
        try:
            records = await solve("cuda*")
        except SolverError:
            ctx.ui.notify("No CUDA build suits this driver, so a plain one is used.", "warning")
            records = await solve("cpu*")
    else:
        records = await solve("*")
    chosen = next(record for record in records if record.name.normalized == package)
    size = sum(record.size or 0 for record in records)
    await agree_to_download(f"{package} {chosen.version} {chosen.build}", size, prefix.parent, ctx)
    await rattler.install(records, prefix, cache_dir=downloads / "files", show_progress=False)
