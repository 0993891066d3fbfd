# shellcheck shell=bash
# Sourced by every script.
set -euo pipefail

ROOT=$(CDPATH='' cd -- "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT
# So that another checkout, such as pip's, finds what this one has compiled.
export CCACHE_BASEDIR=$ROOT

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Runs a command with only loopback, where the system permits that. Google's client libraries,
# which come with the Flink runner, otherwise probe for a cloud metadata server.
offline() {
  local enter='ip link set lo up && exec "$@"'
  if unshare --net sh -c "$enter" sh true 2>/dev/null; then
    NO_GCE_CHECK=true unshare --net sh -c "$enter" sh "$@"
  else
    NO_GCE_CHECK=true "$@"
  fi
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    die "failed: $*"
  }
}

# Maven runs on `java`, which may be a newer runtime than the JDK, and have no compiler.
use_jdk() {
  local javac
  javac=$(readlink -f "$(command -v javac)")
  export JAVA_HOME=${JAVA_HOME:-${javac%/bin/javac}}
}

# On the whole project, or on the folder $MAVEN_PROJECT of it.
maven() {
  use_jdk
  MAVEN_OPTS=${MAVEN_OPTS:--XX:TieredStopAtLevel=1} \
    mvn --batch-mode --no-transfer-progress --file "$ROOT/${MAVEN_PROJECT:-.}/pom.xml" "$@"
}
