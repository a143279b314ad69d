// Package adopt tests goodput on code that is built on popular libraries. Each
// library is used as its own documentation shows. Where that fails, one test
// holds the message and another holds the remedy that the message gives.
package adopt
