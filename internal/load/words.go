package load

import "strings"

// vocabulary has 256 words of four letters, so that a text's length in bytes
// follows from its length in tokens. They are common enough for BPE tokenizers
// to have one token for each, with the space before it.
const vocabulary = "" +
	" able also area army away baby back ball band bank base bear beat best bill bird" +
	" blue boat body book born both busy call calm camp card care case cash cell city" +
	" club coal coat code cold come cook cool copy core cost crew dark data date deal" +
	" deep desk door down draw drop each east easy edge else even ever face fact fair" +
	" fall farm fast feel file fill film find fine fire firm fish five flat flow food" +
	" foot form four free from fuel full fund gain game gate gift give glad goal gold" +
	" good gray grow hair half hall hand hard have head hear heat help here high hill" +
	" hold home hope hour huge idea into iron item join jump just keep kind king know" +
	" lake land last late lead left less life lift like line link list live load long" +
	" look love main make many mark meal mean meet milk mind moon more most move much" +
	" must name near need news next nice nine note once only open over pack page pair" +
	" park part pass past path pick plan play pool port post pull push race rain rate" +
	" read real rest rich ride ring rise road rock role roof room rule safe salt same" +
	" sand save seat seed send ship shop show side sign site size slow snow soft song" +
	" soon star stay step stop sure take talk task team tell term test text time town" +
	" tree turn type unit view wait walk wall warm week west wide wind wood word work"

const wordBytes = 5 // with the space before it

// A phrase is a stretch of synthetic text. Under one key, phrases with
// different numbers differ within their first words, so that they share no
// prefix worth caching: 256 numbers in a row differ in the first word, 65,536
// in the first two, and so on.
type phrase struct {
	key, number uint64
	words       int
}

// compose joins phrases into a text, in one allocation.
func compose(phrases ...phrase) string {
	words := 0
	for _, p := range phrases {
		words += p.words
	}
	var b strings.Builder
	b.Grow(words * wordBytes)
	for _, p := range phrases {
		// Multiplying by an odd number permutes each run of low bytes.
		head := p.number*(derive(p.key, 0)|1) + p.key
		bits := head
		for i := range p.words {
			if i > 0 && i%8 == 0 {
				bits = derive(head, uint64(i))
			}
			b.WriteString(vocabulary[(bits&0xff)*wordBytes:][:wordBytes])
			bits >>= 8
		}
	}
	return strings.TrimPrefix(b.String(), " ")
}
