package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/goodput/goodput/internal/load"
)

// Settings lists, by field, what is not zero in the target, the workload and the
// mocks. Two runs are comparable only if theirs are equal. A field's "record"
// tag keeps it out ("-") or stores it as a hash ("hash").
func (s *Stage) Settings(w load.Workload) (map[string]string, error) {
	out := settings{"Target": s.target.Is().Name, "Workload.API": string(s.API)}
	if s.target.Endpoint.HTTP2 {
		out["Target.HTTP2"] = "true"
	}
	if s.target.Rewrites {
		out["Target.RewritesText"] = "true"
	}
	out.add("Workload", reflect.ValueOf(w))
	_, configs := s.Mocks()
	for i, cfg := range configs {
		out.add(fmt.Sprintf("Mock%d", i+1), reflect.ValueOf(cfg))
	}
	if len(configs) > 0 {
		out["Mocks"] = fmt.Sprint(len(configs))
	}
	data, err := w.DataHash()
	if data != "" {
		out["Workload.Data"] = data
	}
	return out, err
}

type settings map[string]string

func (s settings) add(name string, v reflect.Value) {
	switch kind := v.Kind(); {
	case v.IsZero():
	case kind == reflect.Func:
		s[name] = "set"
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			switch tag := field.Tag.Get("record"); {
			case tag == "-" || value.IsZero():
			case tag == "hash":
				s[name+"."+field.Name] = hash(value)
			default:
				s.add(name+"."+field.Name, value)
			}
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			s[name] = fmt.Sprintf("%d in all", v.Len())
			s.add(fmt.Sprintf("%s[%d]", name, i), v.Index(i))
		}
	default:
		s[name] = fmt.Sprint(v.Interface())
	}
}

// hash covers only what is set, so that a new field changes no old hash.
func hash(v reflect.Value) string {
	var data []byte
	switch {
	case v.Kind() == reflect.String:
		data = []byte(v.String())
	case v.Type().Elem().Kind() == reflect.Uint8:
		data = v.Bytes()
	default:
		fields := settings{}
		fields.add("", v)
		data, _ = json.Marshal(fields) // strings always encode
	}
	// Text that was embedded from a CRLF checkout is the same text.
	sum := sha256.Sum256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
	return fmt.Sprintf("sha256:%x", sum[:8])
}
