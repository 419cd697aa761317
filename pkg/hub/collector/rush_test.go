package collector

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestYieldLastsForTheRushAndNoLongerThanItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r rush
		waited := func() time.Duration {
			start := time.Now()
			r.yield(t.Context())
			return time.Since(start)
		}
		assert.Zero(t, waited())
		r.set(true)
		assert.Equal(t, maxYield, waited())
		r.set(true)
		time.AfterFunc(maxYield/4, func() { r.set(false) })
		assert.Equal(t, maxYield/4, waited())
		assert.Zero(t, waited())
	})
}
