#!/bin/bash
# The steps of an install. Outrider appends the calls, and runs the whole in a container.

# Descriptor 3 carries reports to Outrider, and all else is the log.
exec 3>&1 1>&2
failed=0 incomplete=0 inexact=0
export CI=true NO_COLOR=1 UV_HTTP_TIMEOUT=300 UV_CONCURRENT_DOWNLOADS=16
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=/workspace

report() {
    printf '%s\n' "$1" >&3
}

# Reports what an attempt that worked gave up, if anything.
concede() {
    [ -z "$1" ] || { inexact=1 && report "$1"; }
}

# Installs what can be, after the whole failed. The log keeps that failure as its end.
in_part() {
    "$@" >/dev/null 2>&1 && incomplete=1
}

# container.rs says what these statuses mean.
finish() {
    exit $((failed ? 1 : incomplete ? 86 : inexact ? 87 : 0))
}

describe_image() {
    local program
    report "$PATH"
    report "python3 $(python3 -c 'import platform; print(platform.python_version())')"
    for program in cargo go node pnpm yarn; do
        if "$program" --version || "$program" version; then
            report "$program"
        fi
    done
}

install_toolchain() {
    local index=$1 requirements=$2 installer=$3
    shift 3
    export XDG_CACHE_HOME=/workspace/cache
    uv pip install --python /usr/bin/python3 --target installer --default-index "$index" \
        --require-hashes --requirement "$requirements" &&
        PYTHONPATH=installer /usr/bin/python3 "$installer" "$@" >&3
}

make_venv() {
    local finder=$1 roots=$2 packages
    # The environment will be read-only, so Python could not keep bytecode later.
    export UV_OFFLINE=false UV_NO_SYNC=false UV_COMPILE_BYTECODE=true UV_LINK_MODE=copy
    uv venv --no-config --no-project --system-site-packages --python "$(command -v python3)" \
        "$VIRTUAL_ENV" || return
    hash -r
    packages=$(echo "$VIRTUAL_ENV"/lib/python3.*/site-packages)
    cp "$finder" "$packages/outrider_built.py" && cp "$roots" "$packages/outrider.pth"
}

# The repository's own uv settings may name indexes that are out of reach.
add_packages() {
    uv pip install --no-config "$@"
}

# A requirement by URL is out of reach and fails the install, but the others are still of use.
add_requirements() {
    add_packages --requirement "$@" && return
    grep -q '^[^#]*://' "$1" &&
        sed -i -e ':a;/\\\r\?$/{N;ba}' -e '\|^[^#]*://|d' "$1" &&
        in_part add_packages --requirement "$@"
}

add_locked_packages() {
    uv export --no-config --quiet --frozen --all-packages --output-file /scratch/locked.txt "$@" &&
        add_requirements /scratch/locked.txt --no-deps --no-sources
}

# `pip install .` makes a copy, which would be tested in place of the change.
make_own_packages_editable() {
    local name url
    while read -r name _ url; do
        case $url in
        *.whl* | *.tar.* | *.zip*) ;;
        file:///workspace | file:///workspace/*)
            add_packages --no-deps --no-sources --reinstall --editable "$url" </dev/null >/dev/null 2>&1 ||
                concede "$name is installed as a copy, so tests do not see changes to it."
            ;;
        esac
    done < <(uv pip freeze --no-config --quiet --exclude-editable)
}

if_time_allows() {
    local left=$((OUTRIDER_SPARE_SECONDS - SECONDS))
    [ "$left" -gt 0 ] && timeout "$left" "$@"
}

# Also compiles the dependencies, which the wrapper then hands to each build. That may fail or take
# too long without harm: the checks will say if the repository does not build.
install_crates() {
    local wrapper=$1 own
    cargo fetch || return
    if_time_allows cargo test --workspace --no-run
    if_time_allows cargo clippy --workspace --all-targets
    # Cargo would take the repository's own crates for fresh in any checkout with older file times.
    mapfile -t own < <(awk -F '"' '/^name = /{name=$2} /^source = /{name=""}
        /^$/ && name{print "--package=" name; name=""} END{if (name) print "--package=" name}' \
        "$(dirname "$(cargo locate-project --workspace --message-format plain)")/Cargo.lock")
    if [ "${#own[@]}" -gt 0 ] && cargo clean "${own[@]}"; then
        rm -rf "$CARGO_TARGET_DIR"/debug/incremental
        mkdir -p "$CARGO_HOME/bin" && cp -aT "$CARGO_TARGET_DIR" "$CARGO_HOME/compiled" &&
            install "$wrapper" "$CARGO_HOME/bin/cargo"
    fi
    rm -rf "$CARGO_TARGET_DIR"
}

# A package manager undoes all when one install script fails, as those that download do.
install_node_packages() {
    local without_scripts=$1
    shift
    # Native modules are built against the headers beside Node, which node-gyp would download.
    npm_config_nodedir=$(dirname "$(dirname "$(command -v node)")") "$@" ||
        in_part "$@" "$without_scripts"
}

run_setup_command() {
    add_packages pip
    bash -e -o pipefail -c "$1" 3>&-
}

# Leaves in the checkout what the install added to it.
keep_only_what_was_built() {
    local modules name
    cd /workspace || return
    git ls-files -z | xargs -0 rm -f -- 2>/dev/null
    # Tools keep their caches in node_modules, which will be read-only.
    while read -r -d '' modules; do
        for name in .cache .tmp .vite .vite-temp; do
            [ -e "$modules/$name" ] || ln -s /scratch "$modules/$name" 2>/dev/null
        done
    done < <(find . -name node_modules -type d -prune -print0)
    return 0
}
