# shellcheck shell=bash
# The Debian or Ubuntu packages that the scripts need. Sourced after common.sh.

BUILD_PACKAGES=(g++ cmake ninja-build ccache maven libprotobuf-dev protobuf-compiler libxxhash-dev
  iproute2)
TEST_PACKAGES=(libgtest-dev libgmock-dev libsimde-dev libbenchmark-dev clang-format clang-tidy
  shellcheck git)

install_build_packages() { install_packages "${BUILD_PACKAGES[@]}"; }
install_test_packages() { install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"; }

has_jdk() {
  local version
  version=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>/dev/null) || return 1
  version=${version#javac }
  ((${version%%[.-]*} >= 17))
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "No apt-get here, so assuming a JDK (17 or later) and the equivalents of: $*"
    return
  fi
  local missing=() package root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]} == 0)) && has_jdk; then
    return
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "need root or sudo to install a JDK and: ${missing[*]}"
    root=(sudo)
  fi
  "${root[@]}" apt-get update -qq >&2
  # The JDK goes first, or apt would fetch a second runtime for Maven.
  if ! has_jdk; then
    if [[ $(apt-cache policy openjdk-17-jdk-headless) == *'Candidate: '[0-9]* ]]; then
      missing=(openjdk-17-jdk-headless "${missing[@]}")
    else
      missing=(default-jdk-headless "${missing[@]}")
    fi
  fi
  say "Installing ${missing[*]}"
  quietly "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
  has_jdk || die "need a JDK of version 17 or later: check JAVA_HOME and 'javac -version'"
}
