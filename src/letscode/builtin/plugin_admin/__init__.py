"""`letscode plugins`: list, create, install and uninstall."""

import os

from letscode import CliRegistry, Context, UsageError, hookimpl


@hookimpl
def letscode_register_cli(registry: CliRegistry) -> None:
    registry.command("plugins", show)
    registry.command("plugins list", show)
    registry.command("plugins new", new)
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
        f"Wrote {folder}. Install it with `letscode plugins install ./{folder.name}`; "
        "its README.md says how to test it."
    )


def install(spec: str, *more: str) -> int:
    """Install plugins from folders or wheels, or one from a URL or a package name."""
    from letscode.builtin.plugin_admin.installer import run_installer

    # Otherwise a sentence that starts with these two words would install each of its others.
    if more and not all(map(os.path.exists, (spec, *more))):
        raise UsageError("Only folders and wheels can be installed together. Give a name alone.")
    targets = [os.path.abspath(each) if os.path.exists(each) else each for each in (spec, *more)]
    return run_installer("install", *targets)


def uninstall(name: str, ctx: Context) -> int:
    """Remove an installed plugin."""
    from letscode.builtin.plugin_admin.installer import run_installer

    plugin = next((p for p in ctx.agent.plugins if name in (p.name, p.origin)), None)
    if plugin is None:
        raise UsageError(f"No plugin is named {name!r}. `letscode plugins` lists them.")
    if plugin.origin == "built-in":
        raise UsageError(f"{name} is built in. Turn it off with [plugins] disable = [{name!r}].")
    if not plugin.version:
        raise UsageError(f"{name} is a single file. Delete {plugin.origin} to remove it.")
    return run_installer("uninstall", plugin.origin)
