#!/bin/sh
# Make .venv with uv in it, unless it is there already. PYTHON chooses the interpreter.
set -eu

fail() {
    echo "$1" >&2
    exit 1
}

# The embedder's onnxruntime has no build for a later Python.
is_supported() {
    "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null
}

has_module() {
    "$1" -c "import $2" 2>/dev/null
}

find_python() {
    if [ -n "${PYTHON:-}" ]; then
        set -- "$PYTHON"
    else
        set -- python3 python3.13 python3.12 python3.11 python3.14 /usr/bin/python3
    fi
    for candidate; do
        if is_supported "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    fail "Offhours needs Python 3.11 to 3.14, and $1 is $("$1" --version 2>/dev/null || echo missing).
Install one of those, then name it: make run PYTHON=python3.12"
}

# Debian and Ubuntu leave ensurepip out of Python, in a package of its own.
install_ensurepip() {
    package=$("$1" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
    sudo=$([ "$(id -u)" = 0 ] || echo "sudo ")
    install="${sudo}apt-get update && ${sudo}apt-get install -y $package"
    command -v apt-get >/dev/null || fail "$1 has neither pip nor ensurepip. Install one of them."
    echo "$1 has neither pip nor ensurepip. Running: $install" >&2
    sh -c "$install" || fail "That failed. Run it as an administrator, then try again."
}

if is_supported .venv/bin/python && [ -x .venv/bin/uv ]; then
    exit
fi

python=$(find_python)
if [ "$("$python" -c 'import platform; print(platform.system(), platform.machine())')" = "Darwin x86_64" ]; then
    fail "onnxruntime, which Offhours needs, has no build for an Intel Mac. Use Docker Compose: see docs/guides/running/database.md.
On Apple silicon, this Python runs under Rosetta. Name a native one: make run PYTHON=/opt/homebrew/bin/python3"
fi
is_supported .venv/bin/python || "$python" -m venv --clear --without-pip .venv

if ! has_module .venv/bin/python ensurepip; then
    # The system's pip can fill the environment from outside, with no need for root.
    if has_module "$python" pip && "$python" -m pip --python .venv install --quiet uv; then
        exit
    fi
    install_ensurepip "$python"
fi
.venv/bin/python -m ensurepip >/dev/null
.venv/bin/python -m pip install --quiet uv
