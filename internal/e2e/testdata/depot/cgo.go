package main

// #include <unistd.h>
import "C"

func init() { sleepInC = func() { C.usleep(60 * 1000) } }
