package baseline

import "os"

func cpuModel() string { return os.Getenv("PROCESSOR_IDENTIFIER") }
