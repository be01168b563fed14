# Sourced by the scripts in this directory. They need bash, and either uv, pip or curl.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# Put uv on PATH. If it is missing, install the pinned version into .tools.
require_uv() {
    local tools=$root/.tools version
    hash -r
    uv --version &>/dev/null && return
    export PATH=$tools/bin:$PATH
    uv --version &>/dev/null && return
    version=$(sed -n 's/^uv==//p' "$root/constraints.txt")
    echo "Installing uv $version into $tools." >&2
    rm -rf "$tools"
    # Outside the clone, where pyenv would read .python-version and could fail to find that interpreter.
    if (cd / && python3 -m pip --version) &>/dev/null; then
        (cd / && python3 -m pip install --quiet --root-user-action ignore --target "$tools" "uv==$version") >&2
    else
        curl --fail --silent --show-error --location "https://astral.sh/uv/$version/install.sh" |
            UV_UNMANAGED_INSTALL=$tools/bin sh >&2
    fi
}

# create_environment DIRECTORY: uv finds the interpreter that PYTHON or .python-version names, or downloads it.
create_environment() {
    uv venv --quiet --seed --no-project --python "${PYTHON:-$(<"$root/.python-version")}" "$1"
}

# install_packages DIRECTORY ARGUMENT...: `uv pip install` at the tested versions.
install_packages() {
    # The constraints are read from standard input, because uv splits this option's value at spaces.
    uv pip install --quiet --compile-bytecode --python "$1" --constraints - "${@:2}" <"$root/constraints.txt"
}

# activate_environment EXTRA: put .venv on PATH, after installing the project with this extra if necessary.
activate_environment() {
    local extra=$1 checksum stamp
    checksum=$({ echo "$root"; cat "$root"/{.python-version,pyproject.toml,constraints.txt}; } | cksum)
    # The stamp is absent during an installation, so an interrupted one is rebuilt, like a stale or moved one.
    stamp=$venv/complete-${checksum// /-}
    if ! { [ -e "$stamp" ] && [ -x "$venv/bin/indexer" ] && "$venv/bin/python" -S -c '' 2>/dev/null; }; then
        rm -rf "$venv"
        require_uv
        create_environment "$venv"
    fi
    if [ ! -e "$venv/extra-$extra" ]; then
        echo "Installing into $venv. The first time, this takes a few minutes." >&2
        require_uv
        rm -f "$stamp"
        install_packages "$venv" --editable "$root[$extra]"
        touch "$venv/extra-$extra" "$stamp"
    fi
    export PATH=$venv/bin:$PATH
}
