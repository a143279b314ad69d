// Package e2e tests the product from outside: testdata/shop becomes a module of
// its own that imports this one, and its tests are run as its authors would.
package e2e
