#!/bin/bash
# Turns unpacked Debian packages into an installed system.
set -eu
export DEBIAN_FRONTEND=noninteractive

# These name the host's mirror and proxy, perhaps with credentials.
rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*mmdebstrap

# Unpacking as an ordinary user applied the umask.
chmod 1777 /tmp /var/tmp

cat >/etc/dpkg/dpkg.cfg.d/slim <<'END'
path-exclude /usr/share/doc/*
path-include /usr/share/doc/*/copyright
path-exclude /usr/share/info/*
path-exclude /usr/share/locale/*
path-exclude /usr/share/man/*
END
rm -rf /usr/share/{doc,info,locale,man}/*

# dpkg cannot order the essential packages, which all assume that the others are there.
dpkg --install --force-depends --force-unsafe-io /var/cache/apt/archives/*.deb
rm /var/cache/apt/archives/*.deb /configure.sh
