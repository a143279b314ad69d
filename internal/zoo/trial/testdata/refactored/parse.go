package subject

// Stats counts what Parse found.
type Stats struct {
	Events, Data, Named, Comments int
	Strings, Escapes, TextBytes   int
	Numbers, Sum, LastID          int
	Hash                          uint32 // of the unescaped text of all strings
}

// Parse scans a buffer of server-sent events whose data is JSON.
func Parse(stream []byte) Stats {
	var st Stats
	start, colon, pending := 0, -1, false
	for i := 0; i < len(stream); i++ {
		c := stream[i]
		if c == ':' && colon < 0 {
			colon = i
		} else if c == '\n' {
			end := i
			if end > start && stream[end-1] == '\r' {
				end--
			}
			if end == start {
				if pending {
					st.Events++
				}
				pending = false
			} else if colon == start {
				st.Comments++
			} else if colon > start {
				name, value := stream[start:colon], stream[colon+1:end]
				if len(value) > 0 && value[0] == ' ' {
					value = value[1:]
				}
				switch string(name) {
				case "data":
					st.Data++
					pending = true
					scanJSON(value, &st)
				case "event":
					st.Named++
				case "id":
					st.LastID, _ = atoi(value)
				}
			}
			start, colon = i+1, -1
		}
	}
	return st
}

// scanJSON visits the strings and the runs of digits in b.
func scanJSON(b []byte, st *Stats) {
	for i := 0; i < len(b); {
		if b[i] == '"' {
			st.Strings++
			i = unescape(b, i+1, st)
		} else if isDigit(b[i]) {
			n, width := atoi(b[i:])
			st.Numbers++
			st.Sum += n
			i += width
		} else {
			i++
		}
	}
}

// unescape decodes the string whose text starts at b[i], and returns the index after its closing quote.
func unescape(b []byte, i int, st *Stats) int {
	hash, size := st.Hash, 0
	for i < len(b) && b[i] != '"' {
		r, width := rune(b[i]), 1
		i++
		if r == '\\' && i < len(b) {
			st.Escapes++
			r = rune(b[i])
			i++
			switch r {
			case 'n':
				r = '\n'
			case 't':
				r = '\t'
			case 'r':
				r = '\r'
			case 'b':
				r = '\b'
			case 'f':
				r = '\f'
			case 'u':
				r = 0
				for k := 0; k < 4 && i < len(b); k++ {
					r = r<<4 | unhex(b[i])
					i++
				}
				if r >= 0x800 {
					width = 3
				} else if r >= 0x80 {
					width = 2
				}
			}
		}
		hash = (hash ^ uint32(r)) * 16777619
		size += width
	}
	st.Hash = hash
	st.TextBytes += size
	return i + 1
}

// atoi returns the number that b starts with, and how many digits it has.
func atoi(b []byte) (n, width int) {
	for width < len(b) && isDigit(b[width]) {
		n = n*10 + int(b[width]-'0')
		width++
	}
	return n, width
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func unhex(c byte) rune {
	if isDigit(c) {
		return rune(c - '0')
	}
	return rune(c|0x20-'a'+10) & 0xf
}
