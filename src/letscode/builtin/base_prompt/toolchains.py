"""The languages and package managers that the names in a folder point to."""

_BY_NAME = {
    "Python": "pyproject.toml setup.py setup.cfg requirements.txt Pipfile",
    "uv": "uv.lock",
    "Poetry": "poetry.lock",
    "PDM": "pdm.lock",
    "Pipenv": "Pipfile",
    "conda": "environment.yml",
    "pixi": "pixi.toml pixi.lock",
    "a virtualenv in .venv": ".venv/",
    "TypeScript": "tsconfig.json",
    "JavaScript": "package.json",
    "npm": "package-lock.json",
    "pnpm": "pnpm-lock.yaml pnpm-workspace.yaml",
    "Yarn": "yarn.lock",
    "Bun": "bun.lock bun.lockb",
    "Deno": "deno.json deno.jsonc",
    "Rust with cargo": "Cargo.toml",
    "Go": "go.mod go.work",
    "Java with Maven": "pom.xml",
    "Gradle": "gradlew build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
    "Scala with sbt": "build.sbt",
    "Ruby with Bundler": "Gemfile",
    "PHP with Composer": "composer.json",
    "Swift": "Package.swift",
    "Dart": "pubspec.yaml",
    "Elixir with mix": "mix.exs",
    "Zig": "build.zig",
    "CMake": "CMakeLists.txt",
    "Meson": "meson.build",
    "Bazel": "MODULE.bazel WORKSPACE",
    "Nix": "flake.nix shell.nix",
    "make": "Makefile GNUmakefile",
    "just": "justfile Justfile",
}
_BY_SUFFIX = {
    ".py": "Python",
    ".js": "JavaScript",
    ".ts": "TypeScript",
    ".go": "Go",
    ".c": "C",
    ".cpp": "C++",
    ".sln": ".NET",
    ".csproj": ".NET",
    ".xcodeproj/": "Xcode",
    ".cabal": "Haskell with cabal",
    ".tf": "Terraform",
}


def toolchains(names: list[str]) -> list[str]:
    present = set(names)
    found = [tool for tool, files in _BY_NAME.items() if not present.isdisjoint(files.split())]
    suffixes = {name[name.rfind(".") :] for name in names}
    found += [tool for suffix, tool in _BY_SUFFIX.items() if suffix in suffixes]
    return list(dict.fromkeys(found))
