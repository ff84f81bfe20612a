#!/usr/bin/env bash
# Installs what the browser and deployment tests start, and skips what is already there:
# Chromium, PostgreSQL and MariaDB from Debian; SeaweedFS, Compose and kubectl from conda-forge.
# Nothing is left running: each test starts its own server on loopback.
set -euo pipefail

tools=${TICKMOOD_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/tickmood/tools}

packages=()
command -v chromium >/dev/null || packages+=(chromium fonts-noto-color-emoji)
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || packages+=(postgresql)
[ -x /usr/sbin/mariadbd ] || packages+=(mariadb-server-core)
command -v systemd-analyze >/dev/null || packages+=(systemd)

if [ ${#packages[@]} -gt 0 ]; then
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${packages[@]}" >/dev/null
fi

if [ ! -x "$tools/bin/weed" ]; then
  command -v micromamba >/dev/null || {
    echo "SeaweedFS comes from conda-forge; install micromamba and run this again." >&2
    exit 1
  }
  micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    seaweedfs docker-compose kubernetes-client
fi
