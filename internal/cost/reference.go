package cost

import (
	"slices"
	"strconv"
	"time"
)

// A Reference is a fixed piece of work that is timed beside a round. Processor
// time as a ratio to it cancels most of what the machine and its neighbours do
// to both.
//
// The work resembles a server's (formatting, scanning, map lookups, indirect
// calls, copies and cache misses), and it allocates nothing, so that it can run
// in slices in the middle of a round. A change to it needs a new baseline.Method.
type Reference struct {
	memory []uint32
	text   []byte
	keys   []string
	index  map[string]int
	order  []int
	state  uint32

	steps int
	spent time.Duration
}

// NewReference prepares the work.
func NewReference() *Reference {
	r := &Reference{memory: make([]uint32, 1<<16), text: make([]byte, 0, 2048), index: map[string]int{}, order: make([]int, 32), state: 1}
	for i := range r.memory {
		r.memory[i] = r.next()
	}
	for i := range 512 {
		key := "field-" + strconv.Itoa(int(r.next()>>(i%24)))
		r.keys, r.index[key] = append(r.keys, key), i
	}
	r.step()
	return r
}

// unitSteps is the number of steps that make one reference unit.
const unitSteps = 1000

// Run does, and times, that many steps of some microseconds each.
func (r *Reference) Run(steps int) {
	start := CPU()
	for range steps {
		r.step()
	}
	r.spent += CPU() - start
	r.steps += steps
}

// Units expresses a processor time in reference units.
func (r *Reference) Units(cpu time.Duration) float64 {
	return float64(cpu) / float64(r.spent) * float64(r.steps) / unitSteps
}

func (r *Reference) next() uint32 {
	r.state = r.state*1664525 + 1013904223
	return r.state >> 8
}

func (r *Reference) step() {
	text := r.text[:0]
	for i := range r.order {
		key := r.keys[int(r.next())%len(r.keys)]
		at := int(r.next()) % len(r.memory)
		r.memory[at] += uint32(r.index[key])
		r.order[i] = int(r.memory[int(r.memory[at])%len(r.memory)] % 1000)
		text = append(append(append(text, '"'), key...), `":`...)
		text = append(strconv.AppendInt(text, int64(r.order[i]), 10), ',')
	}
	slices.SortFunc(r.order, func(a, b int) int { return a - b })
	quoted, sum := false, 0
	for _, c := range text {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
			sum++
		case c >= '0' && c <= '9':
			sum = sum*10 + int(c-'0')
		}
	}
	from := int(r.next()) % (len(r.memory) - 512)
	copy(r.memory[from:], r.memory[len(r.memory)-256:])
	r.memory[from] += uint32(sum)
}
