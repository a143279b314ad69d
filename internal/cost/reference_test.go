package cost

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyDearMissesMoveTheUnit(t *testing.T) {
	for missing, want := range map[time.Duration]float64{200: 2, 1000: 2, 2000: 1.5} {
		r := Reference{steps: unitSteps, computing: 2000, missing: missing}
		assert.Equal(t, want, r.Units(6000))
	}
}
