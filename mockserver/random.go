package mockserver

import "strings"

// random is SplitMix64. It needs no allocation, and is the same on every architecture.
type random uint64

// Each use draws from its own sequence, so that turning jitter on changes no text.
const (
	forText = iota + 1
	forJitter
	forFaults
)

// newRandom gives distinct request numbers distinct first draws.
func newRandom(seed uint64, number int, use uint64) random {
	r := random(seed)
	r = random(r.next() + use)
	r = random(r.next() + uint64(number))
	return random(r.next())
}

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// unit draws from [0, 1).
func (r *random) unit() float64 { return float64(r.next()>>11) / (1 << 53) }

const (
	tagSize  = 14 // letters that spell any 64 bits
	wordSize = 5
	words    = " able bird boat calm city cold dark dawn deep door east echo fair farm fire fish" +
		" gate glow gold gray half harp hill home idea iron jade join keen kind lake lamp" +
		" leaf line mild mist moon moss near nest note oaks open path pine pond rain reed" +
		" road rock sail salt sand seed snow star tide tree vale vine warm wave west wind"
)

// text returns n words. The first spells a whole draw, so that a single token
// tells whose reply it is.
func (r *random) text(n int) string {
	var b strings.Builder
	b.Grow(tagSize + (n-1)*wordSize)
	bits := r.next()
	for range tagSize {
		b.WriteByte('a' + byte(bits%26))
		bits /= 26
	}
	for i := range n - 1 {
		if i%10 == 0 {
			bits = r.next()
		}
		b.WriteString(words[bits%64*wordSize:][:wordSize])
		bits /= 64
	}
	return b.String()
}
