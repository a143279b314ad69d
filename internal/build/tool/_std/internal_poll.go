// Simulated sockets accept any option.

package poll

// GoodputQuiet is the descriptor that all simulated sockets share.
var GoodputQuiet = -1

func (fd *FD) SetsockoptInt(level, name, arg int) error {
	if fd.Sysfd >= 0 && fd.Sysfd == GoodputQuiet {
		return nil
	}
	return fd.SetsockoptIntOriginal(level, name, arg)
}
