#!/bin/sh
# Installs the sandbox's tools. Runs in /build, which the Dockerfile deletes afterwards.
#
# Optional files from the `host/` folder:
#   ca.crt    certificate authorities to trust while downloading
#   mirror    the URL of a Debian mirror, used in place of the base image's sources
#   apt.conf  apt's proxy settings
#   pip.conf  pip's index settings
#
# Lines that start with "==> " are shown to the user as progress.
set -eu
cd /build
command -v apt-get >/dev/null || {
    echo 'The base image has no apt-get. Use one that is built on Debian or Ubuntu.' >&2
    exit 1
}
export DEBIAN_FRONTEND=noninteractive APT_CONFIG=/build/apt.conf PIP_CONFIG_FILE=/build/pip.conf

echo 'DPkg::Options:: "--force-unsafe-io"; Acquire::Languages "none";' >>apt.conf
if [ -s ca.crt ]; then
    echo 'Acquire::https::CaInfo "/build/ca.crt";' >>apt.conf
    export PIP_CERT=/build/ca.crt
fi
# shellcheck source=/dev/null
. /etc/os-release
if [ -s mirror ] && [ "$ID" = debian ]; then
    echo "deb $(cat mirror) $VERSION_CODENAME main" >sources.list
    echo 'Dir::Etc::sourcelist "/build/sources.list"; Dir::Etc::sourceparts "-";' >>apt.conf
fi

echo '==> Installing git, Python, a C compiler and other tools'
apt-get update --error-on=any
# libnss-myhostname resolves `localhost`, since /etc/hosts is empty without a network.
apt-get install --yes --no-install-recommends \
    bash ca-certificates curl git libnss-myhostname procps python-is-python3 python3 socat \
    g++ make pkgconf poppler-utils python3-dev

echo '==> Downloading Claude Code, uv and ast-grep'
# pip runs straight from its wheel, so it does not stay in the image.
apt-get download python3-pip-whl
dpkg -x python3-pip-whl_*.deb pip
/usr/bin/python3 "$(echo pip/usr/share/python-wheels/pip-*.whl)/pip" download \
    --require-hashes --requirement requirements.txt --no-deps --only-binary :all: \
    --no-cache-dir --no-input --disable-pip-version-check --progress-bar off
for wheel in *.whl; do
    /usr/bin/python3 -m zipfile --extract "$wheel" wheels
done
set -- outrider-helper wheels/claude_agent_sdk/_bundled/claude \
    wheels/uv-*.data/scripts/uv wheels/ast_grep_cli-*.data/scripts/ast-grep
chmod 755 "$@"
mv "$@" /usr/local/bin/

mkdir -p /home/agent /workspace /run/outrider
apt-get clean
rm -rf /var/lib/apt/lists/* /var/log/apt/*
echo '==> Saving the image'
