package cost

import "time"

// WatchDelay keeps a timer ringing until the returned function is called, which
// tells how late it rang at worst: what the machine added to one wait in that time.
func WatchDelay() (stop func() time.Duration) {
	const every = 5 * time.Millisecond
	done, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		var worst time.Duration
		timer := time.NewTimer(every)
		defer timer.Stop()
		for set := time.Now(); ; timer.Reset(every) {
			select {
			case <-timer.C:
				worst, set = max(worst, time.Since(set)-every), time.Now()
			case <-done:
				result <- worst
				return
			}
		}
	}()
	return func() time.Duration {
		close(done)
		return <-result
	}
}
