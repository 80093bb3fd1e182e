# Sourced by demo and test, from the top of the checkout. Each function does only what is missing.

say() { echo "== $*" >&2; }
fail() { echo "error: $*" >&2; exit 1; }
has() { command -v "$1" >/dev/null 2>&1; }
# Ubuntu's chromium package is only a pointer to a snap.
is_debian() { grep -qx 'ID=debian' /etc/os-release 2>/dev/null; }

apt_update() {
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  $as_root apt-get update -qq >&2
}

apt_install() {
  say "installing $* with apt"
  apt_update &&
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@" >/dev/null
}

make_venv() {
  for python in python3 python3.14 python3.13 python3.12 python3.11 none; do
    has $python && $python -c 'import sys; sys.exit(sys.version_info < (3, 11))' && break
  done
  if [ $python = none ] || ! $python -c 'import ensurepip' 2>/dev/null; then
    is_debian || fail "this needs Python 3.11 or later, with its venv module"
    apt_install python3 python3-venv
    python=/usr/bin/python3
  fi
  say "making .venv"
  $python -m venv .venv
  .venv/bin/python -m pip install -q 'pip>=25.1'
}

# pip finds a checkout by an import hook, which doubles the time of a command. Links cost nothing.
link_checkout() {
  rm -rf .venv/checkout
  mkdir -p .venv/checkout/browserd
  ln -s "$PWD"/proto/browserd/* "$PWD/broker" "$PWD/client" "$PWD/payloads" .venv/checkout/browserd
  for hook in .venv/lib/python3*/site-packages/__editable__.browserd-*.pth; do
    echo "$PWD/.venv/checkout" >"$hook"
  done
}

# need_package NAME [PIP_ARGUMENT...] installs the checkout into .venv, and puts that on PATH.
need_package() {
  stamp=.venv/installed-$1
  shift
  wanted=$(cat pyproject.toml client/session | cksum; pwd)
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    .venv/bin/python -m pip --version >/dev/null 2>&1 || make_venv
    say "installing browserd into .venv"
    .venv/bin/python -m pip install -q -e . "$@" 2>.venv/pip.log || fail "$(cat .venv/pip.log)"
    link_checkout
    echo "$wanted" >"$stamp"
  fi
  PATH=$PWD/.venv/bin:$PATH
}

need_browser() {
  [ -n "${BROWSERD_CHROMIUM:-}" ] && return
  finds='import os; from browserd.broker.chromium.locate import locate; locate(os.environ, False)'
  python -P -c "$finds" 2>/dev/null && return
  is_debian && apt_install chromium chromium-headless-shell && return
  say "downloading Playwright's Chromium"
  python -m playwright install chromium >&2 ||
    fail "no browser could be installed. Install Chromium, or set BROWSERD_CHROMIUM to its path."
}

need_node_modules() {
  if ! has npm; then
    is_debian || fail "the tests need Node.js and npm, for the editors that they drive"
    apt_install nodejs npm
  fi
  if ! cmp -s package-lock.json node_modules/.installed; then
    say "installing node_modules"
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
    cp package-lock.json node_modules/.installed
  fi
}

# Installs from conda-forge, where there is micromamba. Otherwise the tests that need these programs
# are skipped.
need_test_programs() {
  PATH=$PATH:$PWD/.cache/tools/bin
  has grpcurl && has weed && return
  has micromamba || return 0
  say "installing grpcurl and seaweedfs into .cache/tools"
  rm -rf .cache/tools
  micromamba create -q -y -p "$PWD/.cache/tools" -c conda-forge grpcurl seaweedfs >&2
}

# Debian's packages would also start these as services, so they are only unpacked.
need_fleet_programs() {
  PATH=$PATH:/usr/sbin:$PWD/.cache/debian/usr/bin:$PWD/.cache/debian/usr/sbin
  has etcd && has haproxy && return
  is_debian || return 0
  apt_update
  apt_install $(apt-cache depends -i haproxy | sed -n 's/^ *Depends: \(lib.*\)/\1/p')
  mkdir -p .cache/debian
  (cd .cache/debian && apt-get download -qq etcd-server haproxy &&
    for package in *.deb; do dpkg-deb -x "$package" . && rm "$package"; done) >&2
}
