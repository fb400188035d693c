"""`letscode plugins`: list, create, test, install and uninstall."""

from letscode import CliRegistry, Context, UsageError, hookimpl


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("plugins", show)
    registry.command("plugins list", show)
    registry.command("plugins new", new)
    registry.command("plugins test", run_tests)
    registry.command("plugins install", install)
    registry.command("plugins uninstall", uninstall)


async def show(ctx: Context) -> int:
    """List the plugins, with their versions and load errors."""
    return (await ctx.agent.submit("/plugins")).exit_code


def new(name: str, ctx: Context) -> None:
    """Write a plugin package, with a test, into a new folder."""
    from letscode.builtin.plugin_admin.scaffold import write_package

    built_in = [plugin.name for plugin in ctx.agent.plugins if plugin.origin == "built-in"]
    folder = write_package(ctx.cwd, name, taken=built_in)
    ctx.ui.show(
        f"Wrote {folder}. Install it with `letscode plugins install -e ./{folder.name}`, "
        "and run `letscode plugins test` in it."
    )


def install(spec: str, *more: str, editable: bool = False) -> None:
    """Install a package by its name, such as mcp, or from a folder, wheel or URL."""
    from letscode.builtin.plugin_admin.installer import install_packages

    install_packages([spec, *more], editable=editable)


def run_tests(*arguments: str) -> int:
    """Run a plugin's tests with letscode's own Python. Options for pytest go after `--`."""
    from letscode.builtin.plugin_admin.installer import run_pytest

    return run_pytest(arguments or ["."])


def uninstall(name: str, ctx: Context) -> None:
    """Remove an installed plugin."""
    from letscode.builtin.plugin_admin.installer import run_installer

    spellings = {name, name.replace("_", "-"), name.replace("-", "_")}
    plugin = next((p for p in ctx.agent.plugins if spellings & {p.name, p.origin}), None)
    if plugin is None:
        raise UsageError(f"No plugin is named {name!r}. `letscode plugins` lists them.")
    if plugin.origin == "built-in":
        raise UsageError(f"{name} is built in. Turn it off with [plugins] disable = [{name!r}].")
    if not plugin.version:
        raise UsageError(f"{name} is a single file. Delete {plugin.origin} to remove it.")
    run_installer("uninstall", [plugin.origin])
