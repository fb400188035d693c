"""The config file that `--init` writes."""

from letscode.config.file import user_config
from letscode.util.files import write_atomically

_TEMPLATE = """\
# letscode's settings. Remove a # to use a line, or run: letscode config set KEY VALUE
# Flags and environment variables win over this file, and so does a project's own
# .letscode/config.toml. An API key is never stored here.

# model = "ollama/qwen3-coder"           # NAME or PROVIDER/NAME; `letscode models` lists them
# base_url = "http://127.0.0.1:8080/v1"  # any OpenAI-compatible server
# api_key_env = "MY_KEY"                 # the variable that holds the key for base_url
# context_window = 32768                 # tokens; unset, the server is asked
# thinking = "medium"                    # off, minimal, low, medium, high, xhigh, max
# timeout = 600                          # seconds to wait for a silent model
# retry_for = 600                        # seconds to wait out a server's outage
# tools = ["read", "edit", "write", "bash"]
# no_tools = false
# no_context_files = false               # true leaves out AGENTS.md
# frontend = "basic"
# verbose = false                        # true logs to stderr

[permissions]
# mode = "auto"                          # auto, ask, plan, yolo
# allow = ["bash(pytest *)"]
# deny = ["bash(git push*)"]

[sandbox]
# writable = ["~/data"]                  # more folders that commands may write to
# network = true

[checks]
# command = "make test"                  # must pass before the work counts as done

[terminal]
# enter = "redirect"                     # "steer" queues what you type during a run
# keys = "emacs"                         # or "vi"

[plugins]
# disable = []                           # `letscode plugins` lists the names
"""


def write_template() -> str:
    """Write the config file unless there is one, and return what to tell the user."""
    path = user_config()
    if path.exists():
        return f"{path} already exists and was left as it is."
    write_atomically(path, _TEMPLATE)
    return f"Wrote {path}."
