package main

import (
	"encoding/json"
	"strconv"
	"strings"
)

// A decimal is a JSON number with a fixed count of places, or null.
type decimal struct {
	value  float64
	places int
	ok     bool
}

func (d decimal) MarshalJSON() ([]byte, error) {
	if !d.ok {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, d.value, 'f', d.places, 64), nil
}

// An object is a JSON object that keeps its members in order.
type object []string

// add panics on a value that has no JSON form, which is this program's mistake.
func (o *object) add(key string, value any) {
	member, err := json.Marshal(map[string]any{key: value})
	if err != nil {
		panic(err)
	}
	*o = append(*o, string(member[1:len(member)-1]))
}

func (o object) bytes() []byte { return []byte("{" + strings.Join(o, ",") + "}\n") }

func (o object) MarshalJSON() ([]byte, error) { return o.bytes(), nil }
