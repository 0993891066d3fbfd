// Pins the release of Beam whose Go tests ../python/test_go_primitives.py builds and runs.
module streambox.io/integration-tests

go 1.26.0

require github.com/apache/beam/sdks/v2 v2.77.0
