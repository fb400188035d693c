"""The local `ExecutionEnv`: files, processes, the sandbox and the project root."""
