package verdict

import "github.com/goodput/goodput/internal/baseline"

// Recorded is the status of a run that became the baseline.
const Recorded Status = "recorded"

// OtherBuild says how two set-ups differ in what makes counted costs comparable, if they do.
func OtherBuild(old, now baseline.Setup) string { return Rules{Old: old, New: now}.otherBuild() }
