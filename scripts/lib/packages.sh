# shellcheck shell=bash
# The Debian or Ubuntu packages that the scripts need. Sourced after common.sh.

ENGINE_PACKAGES=(g++ cmake ninja-build ccache libprotobuf-dev protobuf-compiler libxxhash-dev
  libhwloc-dev libzmq3-dev libibverbs-dev librdmacm-dev libsimdjson-dev libhowardhinnant-date-dev
  libcli11-dev)
JAVA_PACKAGES=(maven iproute2)
WORKER_PACKAGES=(pkg-config libgrpc++-dev protobuf-compiler-grpc libtbb-dev)
TEST_PACKAGES=(libgtest-dev libgmock-dev libsimde-dev libbenchmark-dev libhwy-dev clang clang-format clang-tidy
  libclang-rt-dev shellcheck git openssl libmemkind0)
# The parity suite needs these when it runs more than its default sample.
# shellcheck disable=SC2034
PARITY_PACKAGES=(postgresql)

install_java_packages() {
  # The JDK goes first, or apt would fetch a second runtime for Maven.
  has_jdk || install_packages "$(jdk_package)"
  has_jdk || die "need a JDK of version 17 or later: check JAVA_HOME and 'javac -version'"
  install_packages "${ENGINE_PACKAGES[@]}" "${JAVA_PACKAGES[@]}"
}

install_worker_packages() { install_packages "${ENGINE_PACKAGES[@]}" "${WORKER_PACKAGES[@]}"; }

# The servers of the end-to-end benchmarks: PostgreSQL, and the jars of a Kafka broker.
install_servers() {
  install_packages postgresql
  MAVEN_PROJECT=integration-tests/kafka/broker quietly maven clean dependency:copy-dependencies
}

install_test_packages() {
  install_java_packages
  install_packages "${WORKER_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  command -v npx >/dev/null || install_packages npm
}

jdk_package() {
  case $(apt-cache policy openjdk-17-jdk-headless 2>/dev/null) in
    *'Candidate: '[0-9]*) echo openjdk-17-jdk-headless ;;
    *) echo default-jdk-headless ;;
  esac
}

has_jdk() {
  local version
  version=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>/dev/null) || return 1
  version=${version#javac }
  ((${version%%[.-]*} >= 17))
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "No apt-get here, so assuming the equivalents of: $*"
    return
  fi
  local missing=() package root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "need root or sudo to install:  ${missing[*]}"
    root=(sudo)
  fi
  "${root[@]}" apt-get update -qq >&2
  say "Installing ${missing[*]}"
  quietly "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}
