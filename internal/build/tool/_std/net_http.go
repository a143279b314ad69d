// A proxy that the environment names would take requests off the simulated network.

package http

import (
	"net/url"
	_ "unsafe"
)

//go:linkname goodputSimulated runtime.goodputSimulated
func goodputSimulated() bool

func ProxyFromEnvironment(req *Request) (*url.URL, error) {
	if goodputSimulated() {
		return nil, nil
	}
	return ProxyFromEnvironmentOriginal(req)
}
