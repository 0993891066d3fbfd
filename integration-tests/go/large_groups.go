// Groups values that are ten times the memory budget of 16 MiB under one key, with a GroupByKey and
// with a CoGroupByKey, and checks the sums of what each reads. ../python/test_go_primitives.py runs it.
package main

import (
	"context"
	"encoding/binary"
	"flag"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

const (
	valueCount = 3000
	valueBytes = 56000
)

// Each value starts with its number.
func generate(_ []byte, emit func(string, []byte)) {
	for number := range uint32(valueCount) {
		value := make([]byte, valueBytes)
		binary.BigEndian.PutUint32(value, number)
		emit("key", value)
	}
}

func sumGroup(_ string, next func(*[]byte) bool) int {
	sum := 0
	for value := []byte(nil); next(&value); {
		sum += int(binary.BigEndian.Uint32(value))
	}
	return sum
}

func sumBothSides(key string, left, right func(*[]byte) bool) int {
	return sumGroup(key, left) + sumGroup(key, right)
}

func main() {
	register.Function2x0(generate)
	register.Function2x1(sumGroup)
	register.Function3x1(sumBothSides)
	flag.Parse()
	beam.Init()

	pipeline, scope := beam.NewPipelineWithRoot()
	values := beam.ParDo(scope, generate, beam.Impulse(scope))
	sum := valueCount * (valueCount - 1) / 2
	passert.Equals(scope, beam.ParDo(scope, sumGroup, beam.GroupByKey(scope, values)), sum)
	joined := beam.CoGroupByKey(scope, values, values)
	passert.Equals(scope, beam.ParDo(scope, sumBothSides, joined), 2*sum)
	if err := beamx.Run(context.Background(), pipeline); err != nil {
		log.Fatal(err)
	}
}
