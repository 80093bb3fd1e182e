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

# Sets $python to one that can make .venv, or fails. Debian's own comes first, since it is built with
# optimizations that pyenv's lacks, and takes a quarter less time.
find_python() {
  suits='import sys, ensurepip; sys.exit(sys.version_info < (3, 11))'
  for python in $(! is_debian || echo /usr/bin/python3) python3 python3.14 python3.13 python3.12 python3.11; do
    $python -c "$suits" 2>/dev/null && return
  done
  return 1
}

make_venv() {
  if ! find_python; then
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
  wanted=$(cat pyproject.toml client/session scripts/setup.sh | cksum; pwd)
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    .venv/bin/python -m pip --version >/dev/null 2>&1 || make_venv
    say "installing browserd into .venv"
    .venv/bin/python -m pip install -q -e . "$@" 2>.venv/pip.log || fail "$(cat .venv/pip.log)"
    # JupyterLab brings this along and works without it. Wherever it is installed, importing
    # jsonschema takes three seconds, and the MCP server and the agent both do that.
    .venv/bin/python -m pip uninstall -qqy rfc3987-syntax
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

# Unpacks Debian's packages into a folder, without installing them or what they depend on.
apt_unpack() {
  mkdir -p "$1"
  (cd "$1" && shift && apt-get download -qq "$@" &&
    for package in *.deb; do dpkg-deb -x "$package" . && rm "$package"; done) >&2
}

# Debian's packages would also start these as services, so they are only unpacked.
need_fleet_programs() {
  PATH=$PATH:/usr/sbin:$PWD/.cache/debian/usr/bin:$PWD/.cache/debian/usr/sbin
  has etcd && has haproxy && has nginx && return
  is_debian || return 0
  apt_update
  apt_install $(apt-cache depends -i haproxy nginx | sed -n 's/^ *Depends: \(lib.*\)/\1/p')
  apt_unpack .cache/debian etcd-server haproxy nginx
}

# Debian 12 packages Go's gRPC libraries, so the test of examples/go needs no module proxy.
need_go() {
  [ ! -e .cache/go/unpacked ] && is_debian && grep -qx 'VERSION_ID="12"' /etc/os-release || return 0
  say "unpacking Go into .cache/go"
  apt-cache show golang-1.19-go >/dev/null 2>&1 || apt_update
  apt_unpack .cache/go golang-1.19-go golang-1.19-src protoc-gen-go protoc-gen-go-grpc \
    golang-google-grpc-dev golang-google-protobuf-dev golang-github-golang-protobuf-1-5-dev \
    golang-google-genproto-dev golang-golang-x-net-dev golang-golang-x-sys-dev golang-golang-x-text-dev
  touch .cache/go/unpacked
}
